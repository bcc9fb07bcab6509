"""Reading runs, and grouping the seeds of each setting."""

import contextlib
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qexp.backends.devices.paid import BUDGET_KEYS
from qexp.core.arrays import Array, Data
from qexp.core.component import validate
from qexp.core.errors import InputError, describe
from qexp.core.given import unversioned
from qexp.core.nested import flatten
from qexp.core.secrets import masked, masked_overrides
from qexp.experiment.curve import INFO
from qexp.experiment.schema import RunConfig, comparable
from qexp.reports.groups import TEACHER, Group, Record, label_all
from qexp.reports.versions import add_versions, digest, inputs_of
from qexp.runs.finding import edit_of, run_folders
from qexp.runs.folder import RunFolder, score_of
from qexp.tracking.base import PRUNED

# These cannot change what a run learns or scores.
_INCIDENTAL = (
    *("seed", "logger", "origin", "checkpoint_seconds", "evaluation.pictures"),
    *("teacher.seed", "teacher.logger", *BUDGET_KEYS),
    # A circuit is named by its source, and `add_versions` tells where that has changed.
    *("policy.definition", "teacher.policy.definition"),
)
_COLUMNS = (
    *("iteration", "env_steps", "updates", "seconds", "stage", "validation/mean", "train/mean"),
    *("circuits", "device_circuits", "device_seconds"),
)
#: How many runs back `init` is followed.
_LONGEST_CHAIN = 20


@dataclass(frozen=True)
class Problem:
    """A run that has no score, and why."""

    folder: str
    status: str
    reason: str


@dataclass
class _Found:
    """A run whose config could be read."""

    folder: RunFolder
    config: Data
    setting: Data
    inputs: Data
    record: Record
    problem: tuple[str, str] | None = None


def collect(roots: list[Path]) -> tuple[list[Group], list[Problem]]:
    runs, problems = list[_Found](), []
    for path, shown in run_folders(roots).items():
        run = None
        try:
            runs.append(run := _opened(RunFolder(path), shown))
            run.problem = _read(run.folder, run.record)
        except (InputError, OSError) as error:
            problem = "unreadable", describe(error).replace(str(path), shown)
            if run:
                run.problem = problem
            else:
                problems.append(Problem(shown, *problem))
    add_versions([(run.setting, run.inputs, run.problem is None) for run in runs])
    groups = _grouped(runs)
    label_all(groups)
    problems += [Problem(run.record.folder, *run.problem) for run in runs if run.problem]
    return sorted(groups, key=lambda group: (group.env, group.label)), problems


def _opened(folder: RunFolder, shown: str) -> _Found:
    config = masked(folder.read_config())
    validate(RunConfig, config)
    setting, inputs = _identity(folder, config)
    return _Found(
        folder, config, setting, inputs, Record(folder.path, shown, config["seed"], "unreadable")
    )


def _grouped(runs: list[_Found]) -> list[Group]:
    groups, counted = dict[str, Group](), dict[object, str]()
    for run in runs:
        parent = RunFolder(run.folder.path.parent)
        role = TEACHER * (run.folder.path == parent.teacher and parent.holds_run)
        key = _text(run.setting) + role
        group = groups.setdefault(key, Group(run.setting, flatten(run.config), role=role))
        if isinstance(trial := run.config.get("origin", {}).get("trial"), str):
            group.role = trial.replace("_", " ")
        if run.problem is None:
            identity = key, run.record.seed, _digest(run.folder.policy)
            if identity in counted:
                run.problem = "copy", f"It repeats {counted[identity]}, and counts once."
                continue
            counted[identity] = run.record.folder
        group.records.append(run.record)
    return list(groups.values())


def _text(setting: Data) -> str:
    return json.dumps(setting, sort_keys=True, default=str)


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""


def _setting_of(config: Data) -> Data:
    """What all seeds of one setting share."""
    setting = {
        key: value
        for key, value in flatten(comparable(unversioned(config))).items()
        if not f"{key}.".startswith(tuple(f"{prefix}." for prefix in _INCIDENTAL))
    }
    if setting.get("env.task_seed") == config["seed"]:
        setting["env.task_seed"] = "seed"
    return setting


def _identity(folder: RunFolder, config: Data, depth: int = 0) -> tuple[Data, Data]:
    """A run's setting, and the digests of its inputs."""
    setting, result = _setting_of(config), dict[str, Any]()
    with contextlib.suppress(InputError):
        result = folder.read_result()
    inputs, init = inputs_of(config, result), result.get("init", {})
    # Runs that each go on from their own seed's run belong together.
    if "init" in setting and depth < _LONGEST_CHAIN and (origin := _origin(init, setting["init"])):
        before = masked(origin.read_config())
        if before.get("seed") == config["seed"]:
            theirs, their_inputs = _identity(origin, before, depth + 1)
            setting["init"] = f"run_{digest(theirs)}"
            inputs["init"] = {
                # Those from further back get names of their own.
                f"init of {name}" if group == "init" else name: found
                for group, each in their_inputs.items()
                for name, found in each.items()
            }
    return setting, inputs


def _origin(init: Data, typed: str) -> RunFolder | None:
    """The folder that still holds the policy which a run started from, as it was trained."""
    for path in (init.get("run"), typed):
        places = [Path(path), *sorted(RunFolder(Path(path)).earlier.glob("*"))] if path else []
        for folder in (RunFolder(place) for place in places if RunFolder(place).config.is_file()):
            rules = init.get("sha256" if "rules" in init else "rules_sha256")
            same = "rules" in init or init.get("sha256") in (None, _digest(folder.policy))
            if same and (rules is None or (rules == _digest(folder.rules) and not edit_of(folder))):
                return folder
    return None


def _read(folder: RunFolder, record: Record) -> tuple[str, str] | None:
    """Fill `record` in. For a run without a score, gives its status and the reason."""
    result = folder.read_result()
    if result["status"] != "finished":
        reason = str(result.get("error", "Still running, or killed."))
        record.status = "pruned" if reason == PRUNED else result["status"]
        return record.status, reason
    edit, evaluations = edit_of(folder), folder.read_evaluations()
    record.evaluations = [
        each | {"overrides": masked_overrides(each["overrides"])}
        for each in evaluations
        if each.get("edit") == edit
    ]
    if edit:
        record.status = "edited"
        tested = [score_of(each["test"]) for each in record.evaluations if not each["overrides"]]
        now = f"As edited, it scores {tested[0]:.5g}." if tested else "qexp evaluate tests it."
        return "edited", f"Its policy was changed after training, so it is left out. {now}"
    record.result, record.curve = result, _columns(folder.read_metrics())
    record.status = "finished"
    return None


def _columns(rows: list[Data]) -> dict[str, Array]:
    """A count that a row lacks was still 0 then, and a number of `info` was not measured."""
    names = [name for name in _COLUMNS if rows and name in rows[-1]]
    absent = dict.fromkeys(names, 0.0) | {
        name: np.nan for row in rows for name in row if name.startswith(INFO)
    }
    return {
        name: np.array([row.get(name, value) for row in rows], float)
        for name, value in absent.items()
    }
