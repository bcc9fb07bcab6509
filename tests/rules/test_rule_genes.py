import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qexp.rules.soft.genes import change_a_rule, draws_needed, targets_of
from qexp.rules.soft.systems import UNUSED


@given(st.integers(0, 2**32), st.integers(1, 9), st.integers(1, 6), st.integers(2, 7))
def test_a_change_touches_one_rule_or_fills_two_idle_ones_alike(seed, qubits, count, actions):
    rng = np.random.default_rng(seed)
    genes = 2 * qubits + 1 + (actions - 1).bit_length()
    before = rng.integers(2, size=(50, count, genes), dtype=np.uint8)
    after = before.copy()
    targets = targets_of(before, qubits, actions)
    change_a_rule(after, targets, qubits, actions, 5, rng.random((50, draws_needed(5))))
    assert after.max() == 1 and (after != before).any()
    idle = targets == UNUSED
    for rules, changed, free in zip(after, (after != before).any(axis=2), idle, strict=True):
        assert changed.sum() <= 2
        if changed.sum() == 2:
            first, second = rules[changed, : 2 * qubits + 1]
            assert free[changed].all() and (first == second).all()
