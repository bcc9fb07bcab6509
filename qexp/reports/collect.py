"""Finding runs, and grouping them by what differs in their configs."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.component import validate
from qexp.core.errors import InputError, describe
from qexp.core.nested import flatten
from qexp.experiment.schema import RunConfig, comparable
from qexp.runs.folder import RunFolder
from qexp.tracking.base import PRUNED

# These cannot change what a run learns or scores.
_INCIDENTAL = (
    "seed",
    "logger",
    "origin",
    "checkpoint_seconds",
    "teacher.seed",
    "teacher.logger",
    "evaluation.pictures",
)
_GROUPS = ("env", "policy", "encoding", "optimizer", "backend", "curriculum")
_NAMES = [f"{owner}{group}.name" for owner in ("", "teacher.") for group in _GROUPS]


@dataclass(frozen=True)
class Record:
    """What a report reads of one finished run."""

    result: Data
    metrics: list[Data]
    evaluations: list[Data]


@dataclass
class Group:
    """The seeds of one setting."""

    setting: Data
    finished: list[Record] = field(default_factory=list)
    started: int = 0
    label: str = ""
    #: For a study's runs on fresh seeds: the winning trial, or the defaults.
    role: str = ""

    @property
    def env(self) -> str:
        return str(self.setting.get("env.name"))


@dataclass(frozen=True)
class Problem:
    """A run that has no score, and why."""

    folder: str
    status: str
    reason: str


def collect(roots: list[Path]) -> tuple[list[Group], list[Problem]]:
    groups: dict[str, Group] = {}
    problems, counted = [], dict[object, str]()
    for path, shown in _run_folders(roots).items():
        folder = RunFolder(path)
        try:
            config = folder.read_config()
            validate(RunConfig, config)
            setting = {
                key: value
                for key, value in flatten(comparable(config)).items()
                if not any(f"{key}.".startswith(f"{prefix}.") for prefix in _INCIDENTAL)
            }
            key = json.dumps(setting, sort_keys=True, default=str)
            group = groups.setdefault(key, Group(setting))
            identity = (
                key,
                config["seed"],
                folder.policy.is_file() and hashlib.sha256(folder.policy.read_bytes()).digest(),
            )
            group.started += 1
            if identity in counted and folder.finished:
                group.started -= 1
                problems.append(
                    Problem(shown, "copy", f"It repeats {counted[identity]}, and counts once.")
                )
                continue
            if folder.finished:
                counted[identity] = shown
            if isinstance(role := config.get("origin", {}).get("trial"), str):
                group.role = role.replace("_", " ")
            result = folder.read_result()
            if result["status"] == "finished":
                group.finished.append(
                    Record(result, folder.read_metrics(), folder.read_evaluations())
                )
            else:
                reason = result.get("error", "Still running, or killed.")
                status = "pruned" if reason == PRUNED else result["status"]
                problems.append(Problem(shown, status, str(reason)))
        except (InputError, OSError) as error:
            problems.append(Problem(shown, "unreadable", describe(error).replace(str(path), shown)))
    for group in groups.values():
        group.label = label_of(group, list(groups.values()))
    return sorted(groups.values(), key=lambda group: (group.env, group.label)), problems


def _run_folders(roots: list[Path]) -> dict[Path, str]:
    found = {}
    for root in roots:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Give folders that hold runs.")
        for file in sorted([*root.rglob("result.json"), *root.rglob("config.yaml")]):
            inner = file.parent.relative_to(root)
            # An earlier result of a run that was trained further is no run of its own.
            superseded = (
                len(inner.parts) > 1
                and file.parent.parent == RunFolder(file.parents[2]).earlier
                and RunFolder(file.parents[2]).holds_run
            )
            if not superseded and not any(
                part == "wandb" or part.startswith(".") for part in inner.parts
            ):
                found[file.parent.resolve()] = str(root.resolve().name / inner)
    if not found:
        raise InputError(f"There are no runs under {', '.join(map(str, roots))}. Check the path.")
    return found


def _differences(group: Group, peers: list[Group], keys: Iterable[str]) -> Iterator[str]:
    for key in keys:
        value = group.setting.get(key)
        if any(peer.setting.get(key) != value for peer in peers):
            yield f"{key.removesuffix('.name')}={f'{value:.6g}' if type(value) is float else value}"


def label_of(group: Group, groups: list[Group]) -> str:
    """An option brings many values with it, so keys other than the env's are named only where
    they differ between groups with the same options."""
    peers = [peer for peer in groups if peer.env == group.env]
    keys = sorted({key for peer in peers for key in peer.setting} - {*_NAMES})
    own = [key for key in keys if key.startswith("env.")]
    words = [f"policy={group.setting.get('policy.name')}", *_differences(group, peers, own)]
    for option in _NAMES:
        words += _differences(group, peers, [option] if option != "policy.name" else [])
        peers = [peer for peer in peers if peer.setting.get(option) == group.setting.get(option)]
    words += _differences(group, peers, (key for key in keys if key not in own))
    return " ".join([*words, f"({group.role})"] if group.role else words)
