"""Finding runs, and grouping them by what differs in their configs."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.component import validate
from qexp.core.errors import InputError, describe
from qexp.core.nested import flatten
from qexp.experiment.schema import RunConfig
from qexp.runs.folder import RunFolder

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
_NAMES = [
    f"{group}.name" for group in ("env", "policy", "encoding", "optimizer", "backend", "curriculum")
]


@dataclass(frozen=True)
class Record:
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

    @property
    def env(self) -> str:
        return str(self.setting.get("env.name"))


@dataclass(frozen=True)
class Problem:
    folder: str
    status: str
    reason: str


def collect(roots: list[Path]) -> tuple[list[Group], list[Problem]]:
    groups: dict[str, Group] = {}
    problems = []
    for path, shown in _run_folders(roots).items():
        folder = RunFolder(path)
        try:
            config = folder.read_config()
            validate(RunConfig, config)
            setting = {
                key: value
                for key, value in flatten(config).items()
                if not any(f"{key}.".startswith(f"{prefix}.") for prefix in _INCIDENTAL)
            }
            group = groups.setdefault(
                json.dumps(setting, sort_keys=True, default=str), Group(setting)
            )
            group.started += 1
            result = folder.read_result()
            if result["status"] == "finished":
                group.finished.append(
                    Record(result, folder.read_metrics(), folder.read_evaluations())
                )
            else:
                reason = result.get("error", "Still running, or killed.")
                problems.append(Problem(shown, result["status"], str(reason)))
        except (InputError, OSError) as error:
            problems.append(Problem(shown, "unreadable", describe(error).replace(str(path), shown)))
    _label(list(groups.values()))
    return sorted(groups.values(), key=lambda group: (group.env, group.label)), problems


def _run_folders(roots: list[Path]) -> dict[Path, str]:
    found = {}
    for root in roots:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Give folders that hold runs.")
        for file in sorted([*root.rglob("result.json"), *root.rglob("config.yaml")]):
            inner = file.parent.relative_to(root)
            if not any(part == "wandb" or part.startswith(".") for part in inner.parts):
                found[file.parent.resolve()] = str(root.resolve().name / inner)
    if not found:
        raise InputError(f"There are no runs under {', '.join(map(str, roots))}. Check the path.")
    return found


def _differing(groups: list[Group], keys: list[str]) -> list[str]:
    return [key for key in keys if len({str(group.setting.get(key)) for group in groups}) > 1]


def _label(groups: list[Group]) -> None:
    """A choice of option brings many values with it, so a key is named only where it differs
    between groups that the keys before it do not tell apart."""
    by_env: dict[str, list[Group]] = defaultdict(list)
    for group in groups:
        by_env[group.env].append(group)
        group.label = f"policy={group.setting.get('policy.name')}"
    for peers in by_env.values():
        others = sorted({key for group in peers for key in group.setting} - set(_NAMES))
        own = [key for key in others if key.startswith("env.")]
        for key in dict.fromkeys([*own, *_NAMES[2:], *others]):
            for label in {group.label for group in peers}:
                alike = [group for group in peers if group.label == label]
                if _differing(peers if key in own else alike, [key]):
                    for group in alike:
                        group.label += f" {key.removesuffix('.name')}={group.setting.get(key)}"
