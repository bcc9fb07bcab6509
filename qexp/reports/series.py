"""Collecting scores against a key that was varied, in training or by `qexp evaluate`."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from qexp.core.results import Score
from qexp.reports.groups import (
    Group,
    as_override,
    label_all,
    split_by,
    value_as_typed,
    varied_keys,
    words_in,
)

Value = float | str
#: For each curve's label, the runs' tests at each value.
Curves = dict[str, dict[Value, list[Score]]]
#: The varied key, the curve's label, the key's value, and one run's test.
Point = tuple[str, str, Value, Score]


def _value(value: object) -> Value:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return value_as_typed(value)


def _evaluated(groups: list[Group]) -> Iterator[Point]:
    """Yield a point for each key that each evaluation changed."""
    for group in groups:
        for evaluation in itertools.chain(*(record.evaluations for record in group.finished)):
            changes, words = evaluation.overrides, words_in(group.label)
            trained = [
                f"training.{word}" if word.partition("=")[0] in changes else word for word in words
            ]
            for key, value in changes.items():
                left_out = key, "evaluation.episodes"
                others = [as_override(k, changes[k]) for k in changes if k not in left_out]
                label = " ".join(trained + others)
                yield key, label, _value(value), evaluation.test


def _trained(groups: list[Group]) -> Iterator[Point]:
    """Yield the points of curves that join settings which differ in one key and nothing else."""
    varied = varied_keys(groups)
    for key in varied:
        having = [group for group in groups if key in group.setting]
        curves = {
            Group({k: v for k, v in own[0].setting.items() if k != key}): own
            for own in split_by(having, [other for other in varied if other != key])
            if len(own) > 1
        }
        label_all(list(curves))
        for shared, own in curves.items():
            for group in own:
                for result in group.results:
                    yield key, shared.label, _value(group.setting[key]), result.test


def series(groups: list[Group]) -> dict[str, Curves]:
    """Return, for each varied key, the curves that have at least two points."""
    found: dict[str, Curves] = defaultdict(dict)
    for key, label, value, test in itertools.chain(_trained(groups), _evaluated(groups)):
        found[key].setdefault(label, {}).setdefault(value, []).append(test)
    return {
        key: long_enough
        for key, curves in found.items()
        if (long_enough := {name: curve for name, curve in curves.items() if len(curve) > 1})
    }
