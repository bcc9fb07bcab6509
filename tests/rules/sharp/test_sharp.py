import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

from qexp.backends.aer import ones_without_noise
from qexp.core.errors import InputError
from qexp.envs.spaces.space import Feature, Space
from qexp.evaluation.rollout import outputs_of
from qexp.rules.sharp import circuit, reading
from qexp.rules.sharp.circuit import Wiring
from qexp.rules.sharp.genome import Layout, Lists
from qexp.rules.sharp.lists import Condition, Rule, Rules
from qexp.rules.sharp.logic import without_redundancy
from qexp.rules.sharp.text import rule_lines
from qexp.rules.sharp.tuning import Coefficients, simpler_lists
from qexp.rules.sharp.variation import Variation
from tests.literal import follower


def read_rules(text, source, space):
    return reading.read_rules(text, source, space)[0]


def real(name, index, **more):
    return Feature(name, (index,), None, None, False, (-2.0, 2.0), **more)


def whole(name, index, count, **more):
    return Feature(name, (index,), 0, count - 1, True, (0.0, count - 1.0), **more)


PLAIN = Space((real("speed 1", 0), real("speed", 1), whole("gear", 2, 5)), ("go", "stop", "turn 2"))
TABLE = Space(
    (
        real("x-ray", 0, missing=0.25),
        real("2nd", 1),
        whole("smell", 2, 3, labels=("a b", "c", "1")),
    ),
    (">50K", "no", "No"),
)
GRID = Space((whole("row", 0, 4), whole("column", 1, 5)), ("a", "b", "c"))
LAYOUT = Layout(PLAIN, 5, 3, 2)
seeds = st.integers(0, 10**6)


def random_rules(space, seed, shape=(5, 3, 2)):
    variation = Variation(Layout(space, *shape), 3).seeded(np.random.default_rng(seed))
    variation.examples = points(space, seed)[:20].tolist()
    return variation.mutant(variation.system(2), 6)


def points(space, seed):
    """On a coarse lattice, so that many lie exactly on a threshold."""
    rng = np.random.default_rng(seed)
    columns = [
        rng.integers(f.count, size=120) if f.discrete else rng.integers(-8, 9, size=120) / 4
        for f in space.features
    ]
    return np.column_stack(columns).astype(float)


def decide(system, space, features):
    return Lists.of([system], space).decide(features)[0]


@given(st.sampled_from([PLAIN, TABLE, GRID]), seeds)
def test_a_literal_reader_acts_as_the_policy(space, seed):
    system, features = random_rules(space, seed), points(space, seed)
    text = "\n".join(rule_lines(system, space))
    assert read_rules(text, "", space) == system == LAYOUT.decode(LAYOUT.encode([system])[0])
    assert LAYOUT.parts(LAYOUT.encode([system])) == [system.parts]
    follow = follower(text)
    for row, action in zip(features.tolist(), decide(system, space, features), strict=True):
        values = {
            f.name: f.labels[int(x)] if f.labels else None if x == f.missing else x
            for f, x in zip(space.features, row, strict=True)
        }
        assert follow(values) == space.actions[action]


@given(seeds)
def test_the_compiled_form_sets_the_same_action(seed):
    system, features = random_rules(PLAIN, seed), points(PLAIN, seed)
    features[:, :2] += np.random.default_rng(seed).normal(0, 0.1, (120, 2))
    outputs = outputs_of(Lists(LAYOUT, LAYOUT.encode([system])).program(), features)
    assert (outputs == np.eye(3)[decide(system, PLAIN, features)]).all()


@given(st.sampled_from([PLAIN, TABLE, GRID]), seeds)
def test_dropping_redundancy_changes_no_action(space, seed):
    system, features = random_rules(space, seed), points(space, seed)
    shorter = without_redundancy(system, space)
    assert (decide(shorter, space, features) == decide(system, space, features)).all()


@given(seeds)
def test_every_condition_that_is_left_matters(seed):
    system, states = without_redundancy(random_rules(GRID, seed), GRID), GRID.all_states(20)
    for simpler in simpler_lists(system, GRID):
        assert (decide(simpler, GRID, states) != decide(system, GRID, states)).any()


@pytest.mark.parametrize("most_cases", [256, 0])
@given(st.sampled_from([PLAIN, TABLE, GRID]), seeds)
def test_the_circuit_sets_exactly_the_chosen_qubit(most_cases, space, seed):
    system, features = random_rules(space, seed, (3, 2, 2)), points(space, seed)[:3]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(circuit, "MAX_CASES", most_cases)
        wiring = Wiring(system, space)
    gates, outputs = wiring.gates, [wiring.gates.inputs + action for action in range(3)]
    assert set(gates.truth_table() & 7) <= {1, 2, 4}
    for angles, action in zip(
        wiring.angles(features), decide(system, space, features), strict=True
    ):
        state = Statevector(gates.circuit().assign_parameters(angles))
        assert state.probabilities(outputs)[1 << action] == pytest.approx(1)


def test_aer_runs_a_circuit_too_wide_for_a_state_vector():
    pairs = itertools.product((0, 1), np.linspace(-1, 1, 12))
    tests = [Condition(((0, 1.0), (1, weight + index)), 0, weight) for index, weight in pairs]
    system = Rules(tuple(Rule(tuple(tests[n::8]), n % 3) for n in range(8)), 0)
    wiring, features = Wiring(system, PLAIN), points(PLAIN, 0)[:4]
    outputs = [wiring.gates.inputs + action for action in range(3)]
    ones = ones_without_noise(wiring.gates.circuit(), wiring.angles(features), outputs)
    assert wiring.gates.width > 30
    assert ones == pytest.approx(np.eye(3)[decide(system, PLAIN, features)], abs=1e-6)


@given(seeds)
def test_coefficients_begin_at_the_same_policy(seed):
    system, features = random_rules(PLAIN, seed), points(PLAIN, seed)
    features[:, :2] += np.random.default_rng(seed).normal(0, 0.1, (120, 2))
    coefficients = Coefficients(LAYOUT.encode([system])[0], LAYOUT)
    again = Lists(LAYOUT, coefficients.genomes(coefficients.start[None]))
    assert (again.decide(features)[0] == decide(system, PLAIN, features)).all()


CLEAN = (
    "if 0.5 * speed 1 - speed >= -1 and gear = 2 then turn 2\nelse if gear != 0 then go\nelse stop"
)


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.upper(),
        f"My best rules\n\n# note\n{CLEAN}  # the end\n\n",
        CLEAN.replace("\n", "\r\n").replace(" ", " \t "),
        'IF .5*speed_1-"speed">=-1\n  AND gear==2 THEN: Turn 2.\n'
        "elif gear<>0, then go\notherwise: stop",
        "1. if speed 1 * 5e-1 \u2212 speed \u2265 -1 and (gear = 2) then turn 2\n"
        "2. if gear \u2260 0 then\n   go\nelse\n   stop",
    ],
)
def test_rules_are_read_as_people_type_them(typed):
    assert read_rules(typed, "", PLAIN) == read_rules(CLEAN, "", PLAIN)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("\nif sped > 1 then go\nelse stop", "line 2: sped is not a feature .* Did you mean speed"),
        ("if speed > 1 then go\nelse stp", "line 2: stp is not an action .* Did you mean stop"),
        ("if speed > 0,5 then go\nelse stop", "write 0.5"),
        ("if speed > 1 go\nelse stop", "then is missing"),
        ("iff speed > 1 then go\nelse stop", "line 1: .* Did you mean if"),
        ("if speed > 1 or gear = 1 then go\nelse stop", "a second rule"),
        ("if 0 < speed < 1 then go\nelse stop", "not one comparison"),
        ("if speed > gear then go\nelse stop", "features on the left"),
        ("if gear = 7 then go\nelse stop", "from 0 to 4"),
        ("if speed > 1e999 then go\nelse stop", "too large"),
        ("if speed > __import__('os').getpid() then go\nelse stop", "not a number"),
        ("if speed > 1 then go", "End it with"),
        ("else go\nif speed > 1 then go", "line 2: nothing can follow"),
        pytest.param("if speed > 1 then go\n" * 300, "limit is 200 rules", id="long"),
    ],
)
def test_a_mistake_is_named_with_its_line(typed, message):
    with pytest.raises(InputError, match=message):
        read_rules(typed, "rules.txt", PLAIN)


@given(st.lists(st.sampled_from([*CLEAN.split(" "), '"', '"7"', "#", "(", "", "\n"]), max_size=14))
def test_any_text_is_rules_or_a_clear_error(words):
    try:
        assert read_rules(" ".join(words), "rules.txt", PLAIN).default in range(3)
    except InputError as error:
        assert str(error).startswith("rules.txt")
