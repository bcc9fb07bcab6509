"""Scores against a number that was varied, in training or by `qexp evaluate`."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator

from qexp.reports.collect import Group, label_of
from qexp.runs.folder import score_of

#: For each curve's label, the runs' scores at each value.
Curves = dict[str, dict[float, list[float]]]
Point = tuple[str, str, float, float]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _evaluated(groups: list[Group]) -> Iterator[Point]:
    for group in groups:
        for evaluation in itertools.chain(*(record.evaluations for record in group.finished)):
            changes = evaluation["overrides"]
            for key in (key for key, value in changes.items() if _is_number(value)):
                others = (k for k in changes if k not in (key, "evaluation.episodes"))
                label = " ".join([group.label, *(f"{k}={changes[k]}" for k in others)])
                yield key, label, changes[key], score_of(evaluation["test"])


def _trained(groups: list[Group]) -> Iterator[Point]:
    """A curve joins the settings that differ in one number and in nothing else."""
    for key in sorted(
        {key for g in groups for key, value in g.setting.items() if _is_number(value)}
    ):
        alike = defaultdict(list)
        for group in (group for group in groups if _is_number(group.setting.get(key))):
            rest = {other: value for other, value in group.setting.items() if other != key}
            alike[json.dumps(rest, sort_keys=True, default=str)].append(group)
        curves = [(Group(json.loads(rest)), own) for rest, own in alike.items() if len(own) > 1]
        for shared, own in curves:
            label = label_of(shared, [each for each, _ in curves])
            for group in own:
                for record in group.finished:
                    yield key, label, group.setting[key], score_of(record.result["test"])


def series(groups: list[Group]) -> dict[str, Curves]:
    """The curves of each key that has any."""
    found: dict[str, Curves] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for key, label, value, score in itertools.chain(_trained(groups), _evaluated(groups)):
        found[key][label][value].append(score)
    varied = {
        key: {name: c for name, c in curves.items() if len(c) > 1} for key, curves in found.items()
    }
    return {key: curves for key, curves in varied.items() if curves}
