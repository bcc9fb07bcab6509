"""Dropping soft rules that provably never change the action."""

import itertools

import numpy as np

from qexp.core.arrays import Array
from qexp.rules.soft.diagrams import Diagrams
from qexp.rules.soft.systems import UNUSED, RuleSystems


def without_idle_rules(system: RuleSystems, states: Array | None) -> RuleSystems:
    """Return the same policy with every idle rule switched off.

    Args:
        system: A single candidate.
        states: Every possible observation, where there are few enough to try. Otherwise rules are
            dropped only if the decision diagram stays the same.
    """
    targets = system.targets[0].copy()
    for earlier, later in itertools.combinations(range(system.actions), 2):
        if _covers(system, targets, earlier, later):
            targets[targets == later] = UNUSED
    system = system.with_targets(targets[None])
    while True:
        variants = system.without(_groups(system.targets[0]))
        diagrams = Diagrams.from_rules(variants)
        behaviour = np.c_[diagrams.identities()] if states is None else diagrams.decide(states)
        same = np.flatnonzero((behaviour == behaviour[0]).all(axis=1))
        if len(same) == 1:
            return system
        system = variants.take(same[1:2])


def _groups(targets: Array) -> list[tuple[int, ...]]:
    """List the rules that might cancel: up to three with one action, or two among many."""
    groups: list[tuple[int, ...]] = []
    for action in np.unique(targets[targets != UNUSED]):
        rules = np.flatnonzero(targets == action).tolist()
        for size in (1, 2, 3) if len(rules) <= 10 else (1, 2):
            groups += itertools.combinations(rules, size)
    return groups


def _covers(system: RuleSystems, targets: Array, earlier: int, later: int) -> bool:
    """Return whether `earlier` is 1 wherever `later` is, so that `later` can never win."""
    if later not in targets or earlier not in targets:
        return False
    either = np.where(np.isin(targets, (earlier, later)), earlier, UNUSED)
    diagrams = Diagrams.from_rules(system.with_targets(np.array([targets, either])))
    separate, combined = (_counts(diagrams, candidate) for candidate in range(2))
    # The XOR of two sets is as small as their difference only if one holds the other.
    return combined[earlier] == separate[earlier] - separate[later]


def _counts(diagrams: Diagrams, candidate: int) -> list[int]:
    """Return, for each action, how many input patterns set its qubit."""
    counts = [0, 2 ** len(diagrams.inputs.kind)]
    for _, low, high in diagrams.nodes[slice(*diagrams.spans[candidate])].tolist():
        counts.append((counts[low] + counts[high]) // 2)
    return [counts[root] for root in diagrams.roots[candidate]]
