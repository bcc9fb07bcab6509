"""Reading runs, and grouping the seeds of each setting."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qexp.backends.paid import BUDGET_KEYS
from qexp.core.arrays import Array, Data
from qexp.core.component import validate
from qexp.core.errors import InputError, describe
from qexp.core.nested import flatten
from qexp.experiment.schema import RunConfig, comparable
from qexp.reports.groups import TEACHER, Group, Record, label_all
from qexp.runs.finding import edit_of, run_folders
from qexp.runs.folder import RunFolder, score_of
from qexp.tracking.base import PRUNED

# These cannot change what a run learns or scores.
_INCIDENTAL = (
    *("seed", "logger", "origin", "checkpoint_seconds", "evaluation.pictures"),
    *("teacher.seed", "teacher.logger", *BUDGET_KEYS),
)
_COLUMNS = (
    *("iteration", "env_steps", "updates", "seconds", "stage", "validation/mean"),
    *("circuits", "device_circuits", "device_seconds"),
)


@dataclass(frozen=True)
class Problem:
    """A run that has no score, and why."""

    folder: str
    status: str
    reason: str


def collect(roots: list[Path]) -> tuple[list[Group], list[Problem]]:
    groups: dict[str, Group] = {}
    problems, counted = [], dict[object, str]()
    for path, shown in run_folders(roots).items():
        folder = RunFolder(path)
        try:
            config = folder.read_config()
            validate(RunConfig, config)
            setting = _setting_of(config)
            teaches = path == RunFolder(path.parent).teacher and RunFolder(path.parent).holds_run
            key = _text(setting) + TEACHER * teaches
            group = groups.setdefault(key, Group(setting, flatten(config), role=TEACHER * teaches))
            if isinstance(role := config.get("origin", {}).get("trial"), str):
                group.role = role.replace("_", " ")
            group.records.append(record := Record(shown, config["seed"], "unreadable"))
            problem = _read(folder, record)
            if problem is None:
                identity = key, record.seed, _digest(folder.policy)
                if identity in counted:
                    group.records.pop()
                    problem = "copy", f"It repeats {counted[identity]}, and counts once."
                counted.setdefault(identity, shown)
        except (InputError, OSError) as error:
            problem = "unreadable", describe(error).replace(str(path), shown)
        if problem:
            problems.append(Problem(shown, *problem))
    label_all(list(groups.values()))
    return sorted(groups.values(), key=lambda group: (group.env, group.label)), problems


def _text(setting: Data) -> str:
    return json.dumps(setting, sort_keys=True, default=str)


def _digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest() if file.is_file() else b""


def _setting_of(config: Data) -> Data:
    """What all seeds of one setting share."""
    setting = {
        key: value
        for key, value in flatten(comparable(config)).items()
        if not f"{key}.".startswith(tuple(f"{prefix}." for prefix in _INCIDENTAL))
    }
    if setting.get("env.task_seed") == config["seed"]:
        setting["env.task_seed"] = "seed"
    # Runs that each go on from their own seed's run belong together.
    if (origin := RunFolder(Path(setting.get("init", "")))).config.is_file() and "init" in setting:
        before = origin.read_config()
        if before.get("seed") == config["seed"]:
            shared = _text(_setting_of(before | {"init": None}))
            setting["init"] = f"run_{hashlib.sha256(shared.encode()).hexdigest()[:4]}"
    return setting


def _read(folder: RunFolder, record: Record) -> tuple[str, str] | None:
    """Fill `record` in. For a run without a score, gives its status and the reason."""
    result = folder.read_result()
    if result["status"] != "finished":
        reason = str(result.get("error", "Still running, or killed."))
        record.status = "pruned" if reason == PRUNED else result["status"]
        return record.status, reason
    edit, evaluations = edit_of(folder), folder.read_evaluations()
    record.evaluations = [each for each in evaluations if each.get("edit") == edit]
    if edit:
        record.status = "edited"
        tested = [score_of(each["test"]) for each in record.evaluations if not each["overrides"]]
        now = f"As edited, it scores {tested[0]:.5g}." if tested else "qexp evaluate tests it."
        return "edited", f"Its policy was changed after training, so it is left out. {now}"
    record.result, record.curve = result, _columns(folder.read_metrics())
    record.status = "finished"
    return None


def _columns(rows: list[Data]) -> dict[str, Array]:
    """A count that a row lacks was still 0 then."""
    names = [name for name in _COLUMNS if rows and name in rows[-1]]
    return {name: np.array([row.get(name, 0) for row in rows], float) for name in names}
