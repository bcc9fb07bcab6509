"""Fitting rules to a teacher's decisions, and what they may do with category codes."""

import numpy as np
import pytest
from gymnasium import spaces

from qexp.envs.spaces.features import without_false_codes
from qexp.envs.spaces.naming import named_features, with_actions
from qexp.rules.formulas.genome import FormulaLayout
from qexp.rules.formulas.learning import fit_formulas
from qexp.rules.formulas.variation import FormulaVariation
from qexp.rules.sharp.genome import Layout, Lists
from qexp.rules.sharp.learning import fit_rules
from qexp.rules.sharp.lists import EQUAL, Rules
from qexp.rules.sharp.text import in_formulas
from qexp.rules.sharp.variation import Variation

VIEW = spaces.Box(0, 255, (2, 2, 3), np.uint8)


def space_of(observations, actions, digits=None):
    return with_actions(named_features(observations, None, digits, None), actions, None, None)


def formulas_for(space, rng):
    return FormulaVariation(FormulaLayout(space, 8, 4, 4), 4, linear=True).seeded(rng)


def fitted(space, states, targets):
    variation = formulas_for(space, np.random.default_rng(0))
    system = fit_formulas(states, targets, variation, Rules((), variation.scales.at_rest))[0]
    layout = variation.layout
    return system, layout.candidates(layout.encode([system]), lambda x: x).decide(states)[0]


@pytest.mark.parametrize(
    ("observations", "is_code", "has_order"),
    [
        (VIEW, True, False),
        (spaces.flatten_space(VIEW), True, False),
        (spaces.Box(-1, 1, (3, 3), np.int8), True, False),
        (spaces.MultiDiscrete([3, 4]), True, False),
        (spaces.Discrete(32), True, True),
        (spaces.Box(0, 4, (2,), np.int64), False, True),
        (spaces.Box(-16200, 16200, (3, 11), np.int64), False, True),
        (spaces.Box(0, 1, (3, 3)), False, True),
    ],
)
def test_codes_are_told_from_amounts(observations, is_code, has_order):
    features = named_features(observations, None, None, None)
    assert {(each.is_code, each.has_order) for each in features} == {(is_code, has_order)}


def test_pixels_and_the_rows_of_a_grid_are_amounts():
    view, small = space_of(VIEW, spaces.Discrete(2)), np.arange(12.0)[None]
    assert without_false_codes(small, view) == view
    assert not any(each.is_code for each in without_false_codes(20 * small, view).features)
    grid = space_of(spaces.Discrete(16), spaces.Discrete(2), {"row": 4, "column": 4})
    assert all(each.has_order and not each.is_code for each in grid.features)


def test_no_fit_or_mutation_adds_up_codes():
    observations = spaces.Tuple([spaces.Box(-1, 1, (2,)), spaces.Discrete(4), VIEW])
    space, rng = space_of(observations, spaces.Box(-9, 9, (1,))), np.random.default_rng(0)
    states = np.c_[rng.uniform(-1, 1, (600, 2)), rng.integers(4, size=(600, 13))]
    variation = formulas_for(space, rng)
    systems = [variation.widened(variation.mutant(variation.system(2), 20)) for _ in range(200)]
    # A sum of two codes would fit these targets exactly.
    systems.append(fitted(space, states, states[:, [0, 2, 3]].sum(axis=1, keepdims=True))[0])
    assert {index for system in systems for index in in_formulas(system)} == {0, 1}
    conditions = [c for system in systems for rule in system.rules for c in rule.conditions]
    on_codes = [c for c in conditions if max(c.terms)[0] > 1]
    assert {c.terms[0][0] for c in on_codes} == set(range(2, 15))
    assert all(len(c.terms) == 1 and c.sign >= EQUAL and c.value % 1 == 0 for c in on_codes)


@pytest.mark.parametrize(("features", "dtype"), [(3, float), (3, int), (100, float)])
@pytest.mark.parametrize("gain", [30, 150])
def test_a_teacher_that_is_one_formula_gives_one_formula(features, dtype, gain):
    space = space_of(spaces.Box(-1, 1, (features,)), spaces.Box(0, 100, (1,), dtype))
    states = space.typical_states(np.random.default_rng(0), 1000)
    targets = (40 + gain * (states[:, :1] - 0.5 * states[:, -1:])).clip(0, 100)
    system, decided = fitted(space, states, targets.round() if dtype is int else targets)
    assert not system.rules and in_formulas(system) == [0, features - 1]
    assert abs(decided - targets).mean() < 1


def test_a_linear_teacher_gives_a_rule_for_each_action_but_one():
    space, rng = space_of(spaces.Box(-1, 1, (6,)), spaces.Discrete(4)), np.random.default_rng(0)
    states, weights = space.typical_states(rng, 3000), rng.normal(size=(6, 4))
    labels = (states @ weights).argmax(axis=1)
    variation = Variation(Layout(space, 8, 4, 6), 4).seeded(rng)
    lists = fit_rules(states[:2000], labels[:2000], variation, Rules((), 0))
    assert len(lists[0].rules) == 3 and {len(each.rules) for each in lists} >= {0, 1, 2}
    assert np.mean(Lists.of(lists[:1], space).decide(states[2000:]) == labels[2000:]) > 0.96
