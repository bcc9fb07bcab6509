"""The bits of a soft rule, and mutations that change a whole rule.

A rule has a pair (used, value) for each input qubit, then an on switch, and its action in binary.
"""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.rules.soft.systems import UNUSED

#: The kinds of mutation: a new rule, a changed copy of a rule, and a change to a rule itself.
FRESH, VARIED, EDITED = range(3)
#: For each kind, the probability of a new action, and that the rule is switched off instead.
RETARGETED, DROPPED = (1.0, 0.6, 0.1), (0.0, 0.0, 0.1)
#: The most conditions that change in a copy, and in a rule itself.
VARIED_CONDITIONS, EDITED_CONDITIONS = 4, 2
#: The probability of a second new rule with the same conditions. Together, the two can turn one
#: action off and another on.
PAIRED = 0.3


@kernel
def _set_action(rule: Array, qubits: int, action: int) -> None:
    for place in range(len(rule) - 2 * qubits - 1):
        rule[len(rule) - 1 - place] = action >> place & 1


def targets_of(rules: Array, qubits: int, actions: int) -> Array:
    """Return each rule's action, or UNUSED where it is off, from bits [candidate, rule, gene]."""
    digits = rules[..., : 2 * qubits : -1]
    targets = digits @ 2 ** np.arange(digits.shape[-1])
    return np.where(rules[..., 2 * qubits] & (targets < actions), targets, UNUSED)


@kernel
def change_a_rule(
    rules: Array, targets: Array, qubits: int, actions: int, most: int, draws: Array
) -> None:
    """Give each candidate a fresh rule, a variation of one that it has, or an edit to one.

    Under XOR, a variation with more conditions is an exception to its original. `targets` are
    `targets_of` the rules, `most` bounds a fresh rule's conditions, and `draws` holds
    `draws_needed` uniform numbers for each candidate.
    """
    for candidate in range(len(rules)):
        own, draw = rules[candidate], draws[candidate]
        # From a random place on: the first active rule, and the first two idle ones.
        start = int(draw[0] * len(own))
        original = idle = spare = UNUSED
        for offset in range(len(own)):
            index = (start + offset) % len(own)
            if targets[candidate, index] != UNUSED:
                original = index if original == UNUSED else original
            elif spare == UNUSED:
                idle, spare = index, idle
        kind = FRESH if original == UNUSED else int(3 * draw[1])
        rule = own[original if kind == EDITED or idle == UNUSED else idle]
        for gene in range(len(rule)):
            rule[gene] = 0 if kind == FRESH else own[original, gene]
        rule[2 * qubits] = draw[2] >= DROPPED[kind]
        if draw[3] < RETARGETED[kind]:
            _set_action(rule, qubits, int(draw[4] * actions))
        for change in range(1 + int(draw[5] * (most, VARIED_CONDITIONS, EDITED_CONDITIONS)[kind])):
            qubit, setting = divmod(int(draw[8 + change] * qubits * 6), 6)
            rule[2 * qubit], rule[2 * qubit + 1] = kind == FRESH or setting < 4, setting & 1
        if kind != EDITED and spare != UNUSED and draw[6] < PAIRED:
            for gene in range(len(rule)):
                own[spare, gene] = rule[gene]
            _set_action(own[spare], qubits, int(draw[7] * actions))


def draws_needed(most: int) -> int:
    """Return how many random numbers `change_a_rule` takes for each candidate."""
    return 8 + max(most, VARIED_CONDITIONS)


def write_rule(bits: Array, qubits: int, conditions: dict[int, int], action: int) -> None:
    """Write a rule into `bits`, which must all be zero."""
    for qubit, value in conditions.items():
        bits[2 * qubit : 2 * qubit + 2] = 1, value
    bits[2 * qubits] = 1
    _set_action(bits, qubits, action)
