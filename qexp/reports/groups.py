"""The runs of one setting, and a label that tells it from the others."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.results import Evaluation, FinishedResult

TEACHER = "teacher"
VALIDATION, TRAINING = "validation/mean", "train/mean"
_GROUPS = ("env", "policy", "encoding", "optimizer", "backend", "curriculum", "twin")
_NAMES = [f"{owner}{group}.name" for owner in ("", "teacher.") for group in _GROUPS]
#: Keys of an env that are about how a policy sees it, and leave the task the same.
_VIEW = ("env.action_levels", "env.features", "env.actions", "env.ranges", "env.solved")


@dataclass
class Record:
    """What a report reads of one run."""

    path: Path
    #: A short name for that.
    folder: str
    seed: int
    status: str
    evaluations: list[Evaluation] = field(default_factory=list)


@dataclass(kw_only=True)
class Finished(Record):
    """A run whose score counts: it finished, and its policy was not edited afterwards."""

    result: FinishedResult
    #: The columns of its metrics, by their keys.
    curve: dict[str, Array]


@dataclass(eq=False)
class Group:
    """The seeds of one setting."""

    setting: Data
    #: One run's whole config, which also has the keys that are at their usual values.
    spelt: Data = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    label: str = ""
    #: A teacher or, for a study's runs on fresh seeds, the winning trial or the defaults.
    role: str = ""

    @property
    def env(self) -> str:
        return str(self.setting.get("env.name"))

    @cached_property
    def task(self) -> str:
        """Equal for groups whose scores can be compared."""
        own = {k: v for k, v in self.setting.items() if k.startswith("env.") and k not in _VIEW}
        return json.dumps(own, sort_keys=True, default=str)

    @cached_property
    def finished(self) -> list[Finished]:
        return [record for record in self.records if isinstance(record, Finished)]

    @cached_property
    def scores(self) -> Array:
        return np.array([record.result.test.value for record in self.finished])

    @property
    def results(self) -> list[FinishedResult]:
        return [record.result for record in self.finished]

    @property
    def reward_threshold(self) -> float | None:
        return self.results[0].test.reward_threshold if self.finished else None

    @cached_property
    def access(self) -> str:
        return max((result.access_in_words for result in self.results), key=len) or "model-free"


def varied_keys(groups: list[Group]) -> list[str]:
    values = defaultdict(set)
    for group in groups:
        for key, value in group.setting.items():
            values[key].add(repr(value))
    absent = {key for group in groups for key in values.keys() - group.setting.keys()}
    return sorted(key for key in values if len(values[key]) > 1 or key in absent)


def as_override(key: str, value: object) -> str:
    shown = f"{value:.6g}" if type(value) is float else "null" if value is None else value
    shown = str(shown).lower() if type(value) is bool else shown
    return f"{key.removesuffix('.name')}={shown}"


def words_in(label: str) -> list[str]:
    """Its overrides, whose values may hold spaces, and a last remark in brackets."""
    return re.split(r" +(?=[\w.]+=|\([\w ]+\)$)", label) if label else []


def label_all(groups: list[Group]) -> None:
    """An option brings many values with it, so keys other than the env's are named only where
    they differ between groups with the same options."""
    keys = {key for group in groups for key in group.setting}
    for group in groups:
        group.setting = {key: group.spelt[key] for key in keys & group.spelt.keys()} | group.setting
        group.label = f"policy={group.setting.get('policy.name')}"
    for peers in _split(groups, ["env.name"]):
        _name(peers, [key for key in varied_keys(peers) if key.startswith("env.")])
        teachers = [group for group in peers if group.role == TEACHER]
        others = [group for group in peers if group.role != TEACHER]
        for policy in _split(teachers, ["policy.name"]) + _split(others, ["policy.name"]):
            _name(policy, sorted({*_NAMES} & {*varied_keys(policy)}, key=_NAMES.index))
            for alike in _split(policy, _NAMES):
                _name(alike, _telling_keys(alike))
    for group in groups:
        group.label += f" ({group.role})" if group.role else ""


def label_across_envs(group: Group, groups: list[Group]) -> str:
    """Its label with the keys that its policy needs on any env, so that it is the same on all."""
    kind = group.setting.get("policy.name"), group.role
    alike = [each for each in groups if (each.setting.get("policy.name"), each.role) == kind]
    named = dict.fromkeys(word.partition("=")[0] for each in alike for word in words_in(each.label))
    own = {word.partition("=")[0]: word for word in words_in(group.label)}
    for key in (key for key in named.keys() - own.keys() if not key.startswith("env.")):
        if full := next((k for k in (f"{key}.name", key) if k in group.setting), None):
            own[key] = as_override(full, group.setting[full])
    return " ".join(own[key] for key in sorted(named, key=lambda k: k[0] == "(") if key in own)


def _telling_keys(groups: list[Group]) -> list[str]:
    keys = [key for key in varied_keys(groups) if not key.startswith("env.")]
    # A budget replaces the iterations, whose default may follow from the other keys.
    others = [key for key in keys if key != "optimizer.iterations"]
    budgets = "budget.env_steps", "budget.seconds"
    budgeted = all(any(map(group.setting.get, budgets)) for group in groups)
    return others if budgeted and len(_split(groups, others)) == len(groups) else keys


def _name(groups: list[Group], keys: list[str]) -> None:
    for group in groups:
        words = [as_override(key, group.setting[key]) for key in keys if key in group.setting]
        group.label = " ".join([group.label, *words])


def _split(groups: list[Group], keys: list[str]) -> list[list[Group]]:
    alike = defaultdict(list)
    for group in groups:
        alike[repr([group.setting.get(key) for key in keys])].append(group)
    return list(alike.values())
