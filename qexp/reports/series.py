"""Scores against a key that was varied, in training or by `qexp evaluate`."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator

from qexp.core.results import Score
from qexp.reports.groups import Group, as_override, label_all, varied_keys, words_in

Value = float | str
#: For each curve's label, the runs' tests at each value.
Curves = dict[str, dict[Value, list[Score]]]
Point = tuple[str, str, Value, Score]


def _value(value: object) -> Value:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number else as_override("", value)[1:]  # type: ignore[return-value]


def _evaluated(groups: list[Group]) -> Iterator[Point]:
    for group in groups:
        for evaluation in itertools.chain(*(record.evaluations for record in group.finished)):
            changes, words = evaluation.overrides, words_in(group.label)
            trained = ["training." * (word.partition("=")[0] in changes) + word for word in words]
            for key, value in changes.items():
                others = (k for k in changes if k not in (key, "evaluation.episodes"))
                label = " ".join([*trained, *(as_override(k, changes[k]) for k in others)])
                yield key, label, _value(value), evaluation.test


def _trained(groups: list[Group]) -> Iterator[Point]:
    """A curve joins the settings that differ in one key and in nothing else."""
    varied = varied_keys(groups)
    for key in varied:
        alike = defaultdict(list)
        for group in (group for group in groups if key in group.setting):
            rest = [group.setting.get(other) for other in varied if other != key]
            alike[json.dumps(rest, default=str)].append(group)
        curves = {
            Group({k: v for k, v in own[0].setting.items() if k != key}): own
            for own in alike.values()
            if len(own) > 1
        }
        label_all(list(curves))
        for shared, own in curves.items():
            for group in own:
                for result in group.results:
                    yield key, shared.label, _value(group.setting[key]), result.test


def series(groups: list[Group]) -> dict[str, Curves]:
    """The curves of each key that has any."""
    found: dict[str, Curves] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for key, label, value, test in itertools.chain(_trained(groups), _evaluated(groups)):
        found[key][label][value].append(test)
    varied = {
        key: {name: dict(curve) for name, curve in curves.items() if len(curve) > 1}
        for key, curves in found.items()
    }
    return {key: curves for key, curves in varied.items() if curves}
