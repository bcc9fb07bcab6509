"""Rules in words, in the units of the environment."""

import dataclasses
import itertools
import math

import numpy as np

from qexp.envs.space import Feature, Space
from qexp.quantum.inputs import ARCTAN, BIT, SCALE, STEP, Inputs
from qexp.rules.systems import RuleSystems

MAX_LISTED_VALUES = 1024


def number(value: float, feature: Feature) -> str:
    """Three digits, or more where the feature's range is small beside its values."""
    width = feature.usual[1] - feature.usual[0] or 1
    digits = 3 + max(0, math.floor(math.log10(abs(value) / width or 1)))
    value = 0.0 if abs(value) < 1e-9 * width else value
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def values_in_words(feature: Feature, values: list[int]) -> str:
    """Such as "row is 2", "sum is at most 16" or "column is 0 or 2 to 4"."""
    if not values:
        return f"{feature.name} has no possible value"
    groups = itertools.groupby(enumerate(values), key=lambda pair: pair[1] - pair[0])
    runs = [[value for _, value in group] for _, group in groups]
    if len(runs) == 1 and len(values) > 2 and values[0] == feature.low:
        return f"{feature.name} is at most {values[-1]}"
    if len(runs) == 1 and len(values) > 2 and values[-1] == feature.high:
        return f"{feature.name} is at least {values[0]}"
    parts = [f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs]
    return f"{feature.name} is {' or '.join(', '.join(parts).rsplit(', ', 1))}"


def qubit_label(inputs: Inputs, qubit: int, space: Space) -> str:
    """What the qubit's being 1 stands for."""
    name = space.features[inputs.feature[qubit]].name
    centre = inputs.centre[0, qubit]
    if inputs.kind[qubit] == BIT:
        return f"{name} bit {round(-np.log2(inputs.gain[0, qubit]))}"
    feature = space.features[inputs.feature[qubit]]
    return f"{name} > {int(centre // 1) if inputs.kind[qubit] == STEP else number(centre, feature)}"


def _conditions(inputs: Inputs, conditions: dict[int, int], space: Space) -> list[str]:
    phrases = []
    for index, group in itertools.groupby(conditions, key=lambda qubit: inputs.feature[qubit]):
        feature, qubits = space.features[index], list(group)
        if feature.discrete and feature.count <= MAX_LISTED_VALUES:
            values = np.arange(feature.count) + int(feature.usual[0])
            rows = np.repeat(values[:, None], len(space.features), axis=1)
            bits = inputs.angles(rows)[:, qubits] > 1
            fits = (bits == [conditions[qubit] for qubit in qubits]).all(axis=1)
            phrases.append(values_in_words(feature, values[fits].tolist()))
        elif feature.discrete:
            phrases += [f"({qubit_label(inputs, q, space)}) is {conditions[q]}" for q in qubits]
        else:
            for qubit in qubits:
                side = "above" if conditions[qubit] else "below"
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
        centre[0, qubit] = float(number(centre[0, qubit], space.features[inputs.feature[qubit]]))
    hard = dataclasses.replace(inputs, kind=np.where(soft, STEP, inputs.kind), centre=centre)
    return dataclasses.replace(system, inputs=hard)


def interval_in_words(feature: Feature, low: float, high: float) -> str:
    """The values above `low` and up to `high`, either of which may be infinite."""
    if feature.discrete and feature.count <= MAX_LISTED_VALUES:
        values = range(int(feature.usual[0]), int(feature.usual[1]) + 1)
        return values_in_words(feature, [value for value in values if low < value <= high])
    if np.isfinite(low) and np.isfinite(high):
        return f"{feature.name} between {number(low, feature)} and {number(high, feature)}"
    side = f"above {number(low, feature)}" if np.isfinite(low) else f"below {number(high, feature)}"
    return f"{feature.name} {side}"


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
