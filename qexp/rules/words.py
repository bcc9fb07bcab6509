"""Rules in words, in the units of the environment."""

import dataclasses
import itertools
import math

import numpy as np

from qexp.envs.spaces.space import UNSEEN, Feature, Space, date_text
from qexp.quantum.inputs import ARCTAN, BIT, SCALE, STEP, Inputs
from qexp.rules.soft.systems import RuleSystems

MAX_LISTED_VALUES = 1024


def latest_date(value: float, feature: Feature) -> float:
    """The last day or second up to `value`. The same dates lie after both."""
    per_day = 1 if feature.dates == "day" else 86400
    return math.floor(round(value * per_day, 3)) / per_day


def number(value: float, feature: Feature) -> str:
    """A date, or three digits, or more where the feature's range is small beside its values."""
    if feature.dates:
        return date_text(latest_date(value, feature))
    width = feature.usual[1] - feature.usual[0] or 1
    digits = 3 + max(0, math.floor(math.log10(abs(value) / width or 1)))
    value = 0.0 if abs(value) < 1e-9 * width else value
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def values_in_words(feature: Feature, values: list[int]) -> str:
    """Such as "row is 2", "sum is at most 16" or "column is 0 or 2 to 4"."""
    if not values:
        return f"{feature.name} has no possible value"
    if feature.labels:
        return _categories_in_words(feature, values)
    groups = itertools.groupby(enumerate(values), key=lambda pair: pair[1] - pair[0])
    runs = [[value for _, value in group] for _, group in groups]
    if len(runs) == 1 and len(values) > 2 and values[0] == feature.low:
        return f"{feature.name} is at most {values[-1]}"
    if len(runs) == 1 and len(values) > 2 and values[-1] == feature.high:
        return f"{feature.name} is at least {values[0]}"
    parts = [f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs]
    return f"{feature.name} is {' or '.join(', '.join(parts).rsplit(', ', 1))}"


def _categories_in_words(feature: Feature, codes: list[int]) -> str:
    """What holds for an unseen category is told by the categories for which it does not."""
    negated = UNSEEN in codes
    named = sorted(set(range(feature.count)) - set(codes)) if negated else codes
    *others, last = [feature.in_words(code) for code in named] or ["restricted"]
    listed = f"{', '.join(others)} or {last}" if others else last
    return f"{feature.name} is {'not ' * negated}{listed}"


def _values_for(inputs: Inputs, conditions: dict[int, int], space: Space) -> list[int]:
    """The values of one discrete feature at which its qubits are as `conditions` has them."""
    qubits = list(conditions)
    feature = space.features[inputs.feature[qubits[0]]]
    values = np.arange(UNSEEN if feature.labels else 0, feature.count) + int(feature.usual[0])
    rows = np.repeat(values[:, None], len(space.features), axis=1)
    bits = inputs.angles(rows)[:, qubits] > 1
    return list(values[(bits == list(conditions.values())).all(axis=1)].tolist())


def qubit_label(inputs: Inputs, qubit: int, space: Space) -> str:
    """What the qubit's being 1 stands for."""
    feature, centre = space.features[inputs.feature[qubit]], inputs.centre[0, qubit]
    name = feature.name
    if feature.labels:
        return values_in_words(feature, _values_for(inputs, {qubit: 1}, space))
    if inputs.kind[qubit] == BIT:
        return f"{name} bit {round(-np.log2(inputs.gain[0, qubit]))}"
    return f"{name} > {int(centre // 1) if inputs.kind[qubit] == STEP else number(centre, feature)}"


def _sides(feature: Feature) -> tuple[str, str]:
    return ("up to", "after") if feature.dates else ("below", "above")


def _conditions(inputs: Inputs, conditions: dict[int, int], space: Space) -> list[str]:
    phrases = []
    for index, group in itertools.groupby(conditions, key=lambda qubit: inputs.feature[qubit]):
        feature, qubits = space.features[index], list(group)
        if feature.labels or (feature.discrete and feature.count <= MAX_LISTED_VALUES):
            own = {qubit: conditions[qubit] for qubit in qubits}
            phrases.append(values_in_words(feature, _values_for(inputs, own, space)))
        elif feature.discrete:
            phrases += [f"({qubit_label(inputs, q, space)}) is {conditions[q]}" for q in qubits]
        else:
            for qubit in qubits:
                side = _sides(feature)[conditions[qubit]]
                phrases.append(f"{feature.name} {side} {number(inputs.centre[0, qubit], feature)}")
    return phrases


def rule_lines(system: RuleSystems, space: Space) -> list[str]:
    lines = []
    for conditions, action in system.rules():
        phrases = _conditions(system.inputs, conditions, space)
        premise = f"if {' and '.join(phrases)} then" if phrases else "always"
        lines.append(f"{premise} {space.actions[action]}")
    return lines


def hardened(system: RuleSystems, space: Space) -> RuleSystems:
    """With each soft input as the plain threshold that `rule_lines` prints."""
    inputs, centre = system.inputs, system.inputs.centre.copy()
    soft = np.isin(inputs.kind, (ARCTAN, SCALE))
    for qubit in np.flatnonzero(soft):
        value, feature = centre[0, qubit], space.features[inputs.feature[qubit]]
        printed = latest_date(value, feature) if feature.dates else number(value, feature)
        centre[0, qubit] = float(printed)
    hard = dataclasses.replace(inputs, kind=np.where(soft, STEP, inputs.kind), centre=centre)
    return dataclasses.replace(system, inputs=hard)


def interval_in_words(feature: Feature, low: float, high: float) -> str:
    """The values above `low` and up to `high`, either of which may be infinite."""
    if feature.discrete and feature.count <= MAX_LISTED_VALUES:
        values = range(int(feature.usual[0]), int(feature.usual[1]) + 1)
        return values_in_words(feature, [value for value in values if low < value <= high])
    if np.isfinite(low) and np.isfinite(high) and not feature.dates:
        return f"{feature.name} between {number(low, feature)} and {number(high, feature)}"
    ends = zip(_sides(feature)[::-1], (low, high), strict=True)
    bounds = (f"{side} {number(end, feature)}" for side, end in ends if np.isfinite(end))
    return f"{feature.name} {', '.join(bounds)}"


def softness_lines(system: RuleSystems, space: Space) -> list[str]:
    """Between which values each soft input's chance of 1 climbs from 10% to 90%."""
    inputs, lines = system.inputs, []
    at_ninety = {ARCTAN: 4 / 3, SCALE: np.arcsin(0.8) * 2 / np.pi}
    for qubit in system.used_qubits():
        if (u := at_ninety.get(inputs.kind[qubit])) is not None:
            ends = inputs.centre[0, qubit] + np.array([-u, u]) / inputs.gain[0, qubit]
            label = qubit_label(inputs, qubit, space)
            low, high = (number(end, space.features[inputs.feature[qubit]]) for end in ends)
            lines.append(f"{label} holds 10% at {low} and 90% at {high}")
    return lines
