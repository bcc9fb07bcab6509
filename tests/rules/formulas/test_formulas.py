"""Rules that conclude with numbers: their text, their compiled form and their circuit."""

import dataclasses
import re
import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

import qexp
from qexp.core.errors import InputError
from qexp.envs.spaces.controls import Control, Controls
from qexp.envs.spaces.space import Feature, Space
from qexp.evaluation.head import ActionHead
from qexp.evaluation.rollout import outputs_of
from qexp.experiment.training import assemble
from qexp.rules.formulas.genome import FormulaLayout
from qexp.rules.formulas.tuning import FormulaCoefficients, simpler_formulas
from qexp.rules.formulas.variation import FormulaVariation
from qexp.rules.sharp import reading
from qexp.rules.sharp.text import LINE_WIDTH, laid_out, rule_lines
from tests.conftest import RELEASED
from tests.literal import follower

NAMES = ["height", "fall speed", "angle", "spin"]
LANDER = """if height < 0.2 then thrust = 0.1 - 4 * fall speed, steer = 0
else thrust = -0.5, steer = 2.1 * angle + spin"""
SWING = """if cos angle > 0.8 then torque = -10 * sin angle - 2 * angular velocity
else if angular velocity > 0 then torque = 0.5 + angular velocity
else torque = -2
"""
AWKWARD = ["a, b", "2024", "x", "x - y", "and", "R&D", "=", "1e", "-", "a #1", "θ"]


def read_rules(text, source, space):
    return reading.read_rules(text, source, space)[0]


def space_of(features=NAMES, controls=("thrust", "steer")):
    own = (
        Feature(name, (i,), None, None, False, (i - 2, 3 * i + 1))
        for i, name in enumerate(features)
    )
    parts = (Control(name, -1.0 - 5 * i, 1.0 + i, False) for i, name in enumerate(controls))
    return Space(tuple(own), (), controls=Controls(tuple(parts), (len(controls),), "float32", 3))


def drawn(seed, space):
    layout, rng = FormulaLayout(space, 5, 3, 3), np.random.default_rng(seed)
    variation = FormulaVariation(layout, 2, linear=True).seeded(rng)
    system = variation.mutant(variation.system(1.5), 6)
    return system, layout, space.typical_states(rng, 60)


def alone(system, layout):
    return layout.candidates(layout.encode([system]), lambda lists: lists)


def literally(text, space, states):
    follow, parts = follower(text), space.controls.parts
    names = [feature.name for feature in space.features]
    values = (follow(dict(zip(names, state, strict=True))) for state in states.tolist())
    return [[min(max(own[p.name], p.low), p.high) for p in parts] for own in values]


@given(st.integers(0, 10**6), st.permutations(AWKWARD))
def test_the_text_is_the_policy(seed, names):
    space = space_of(names[:4], names[4:6])
    system, layout, states = drawn(seed, space)
    text = "\n".join(rule_lines(system, space))
    assert read_rules(text, "text", space) == system == layout.decode(layout.encode([system])[0])
    assert alone(system, layout).decide(states)[0].tolist() == literally(text, space, states)


@given(st.integers(0, 10**6), st.permutations(AWKWARD))
def test_long_formulas_are_wrapped_and_read_back(seed, names):
    space = space_of([*names[:9], *NAMES], names[9:])
    system, layout, states = drawn(seed, space)
    tables = np.random.default_rng(seed).normal(size=(len(system.conclusions), 2, 14))
    system = system.concluding(map(layout.scales.formulas, tables))
    blocks = laid_out(system, space)
    assert all(len(line) <= LINE_WIDTH + 1 for _, *lines in blocks for line in lines)
    text = "\n".join(line for lines in blocks for line in lines)
    assert read_rules(text, "text", space) == system
    decided = alone(system, layout).decide(states)[0]
    np.testing.assert_allclose(decided, literally(text, space, states), atol=1e-12)


@given(st.integers(0, 10**6))
def test_the_compiled_form_acts_as_the_text_does(seed):
    system, layout, states = drawn(seed, space := space_of())
    candidates = alone(system, layout)
    compiled = ActionHead(space).decide(outputs_of(candidates.program(), states))
    np.testing.assert_allclose(compiled, candidates.decide(states)[0], atol=2e-4)


@given(st.integers(0, 10**6))
def test_coefficients_start_at_the_policy_that_they_come_from(seed):
    system, layout, states = drawn(seed, space_of())
    coefficients = FormulaCoefficients(layout.encode([system])[0], layout, [0, 1, 2, 3])
    again = layout.decode(coefficients.genomes(coefficients.start[None])[0])
    before, after = (alone(each, layout).decide(states) for each in (system, again))
    np.testing.assert_allclose(after, before, atol=1e-9)


@given(st.integers(0, 10**6))
def test_simplifying_comes_to_an_end(seed):
    system, _, _ = drawn(seed, space := space_of())
    rng, seen = np.random.default_rng(seed), set()
    while simpler := list(simpler_formulas(system, space)):
        assert system not in seen
        seen.add(system)
        system = simpler[rng.integers(len(simpler))]
    assert rule_lines(system, space) == ["else thrust = 0, steer = 0"]


@pytest.mark.parametrize(
    "typed",
    [
        LANDER.upper().replace("\n", "\r\n\r\n"),
        "My lander\n" + LANDER.replace(",", ";").replace(" = ", "="),
        LANDER.replace(", ", ",\n    "),
        LANDER.replace(",", " and"),
        LANDER.replace(" - 4", "\n-4").replace(" + ", "\n\t+ "),
        "IF height<0.2 THEN steer=0.0, thrust=-fall_speed*4+.1 # slow down\n"
        "otherwise: steer = spin + 2 angle + 1e-1 * angle, thrust = \u22120.5.",
    ],
)
def test_typed_formulas_read_like_clean_ones(typed):
    space = space_of()
    assert "\n".join(rule_lines(read_rules(typed, "typed", space), space)) == LANDER


@pytest.mark.parametrize(
    ("conclusion", "message"),
    [
        ("thrust = 1", "steer is not set"),
        ("thrust = 1, thrust = 2", "thrust is set twice"),
        ("thrust = 1, stear = 2", "Did you mean steer"),
        ("thrust = 1 + spin + 2, steer = 0", "two bare numbers"),
        ("thrust = 0,5 * spin, steer = 0", "write 0.5"),
        ("thrust = spin * angle, steer = 0", "is not a feature"),
        ("thrust = , steer = 0", "must follow ="),
        ("thrust = 1 +, steer = 0", "line 1"),
        ("thrust = 1e999, steer = 0", "too large"),
        ("thrust >= 1, steer = 0", "is not NAME = SUM"),
        ("fire", "Write: thrust = 0, steer = -2"),
    ],
)
def test_a_mistake_is_named(conclusion, message):
    with pytest.raises(InputError, match=message):
        read_rules(f"else {conclusion}", "typed", space_of())


def test_categories_stay_out_of_formulas():
    space = space_of()
    named = dataclasses.replace(space.features[3], discrete=True, labels=("a", "b"))
    space = dataclasses.replace(space, features=(*space.features[:3], named))
    with pytest.raises(InputError, match="spin holds categories"):
        read_rules(LANDER, "typed", space)


@given(st.integers(0, 10**6), st.sampled_from([2, 3]))
def test_values_between_levels_follow_the_polynomial_through_them(seed, levels):
    controls, rng = (
        dataclasses.replace(space_of().controls, levels=levels),
        np.random.default_rng(seed),
    )
    weights, rows = rng.normal(size=(5, levels, levels)), rng.uniform(-1, 1, (4, 5, 2))
    values = np.array([np.polynomial.polynomial.polyval2d(*controls.choices.T, w) for w in weights])
    expected = [np.polynomial.polynomial.polyval2d(*rows[:, s].T, w) for s, w in enumerate(weights)]
    np.testing.assert_allclose(controls.interpolated(values, rows).T, expected, atol=1e-9)


@pytest.fixture
def swing(train, tmp_path):
    (path := tmp_path / "swing.txt").write_text(SWING)
    return lambda *more: train("env=pendulum", f"init={path}", "optimizer.prune=false", *more)


def test_a_typed_file_is_tested_explained_and_exported(swing, cli):
    run = swing("optimizer.iterations=0")
    assert run.policy.describe() == SWING.splitlines()
    assert "rule 1 holds" in cli("explain", run.path, "--observation", "1,0,0.5").out
    cli("export", run.path)
    exported, env = runpy.run_path(str(run.path / "policy.py")), gymnasium.make("Pendulum-v1")
    states = np.array([env.reset(seed=seed)[0] for seed in range(40)], float)
    written = literally((run.path / "rules.txt").read_text(), run.policy.space, states)
    assert [exported["act"](state) for state in states] == written
    np.testing.assert_allclose(list(map(run.policy.act, states)), written, rtol=1e-6)


def test_the_circuit_sets_the_qubit_of_the_rule_that_decides(swing):
    policy = swing("optimizer.iterations=0").policy
    for state, qubit in (([1, 0, 1], 1), ([0, 1, 1], 2), ([0, 1, -1], 0)):
        circuit = policy.to_circuit().assign_parameters(policy.angles(state))
        chances = Statevector(circuit).probabilities(range(circuit.num_qubits)[-3:])
        assert chances[1 << qubit] == pytest.approx(1)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("backend", ["aer", "aer_shots", "density"])
def test_gate_backends_score_as_the_logic_does(swing, backend):
    exact, other = (
        swing("optimizer.iterations=0", f"backend={b}").result for b in ("exact", backend)
    )
    assert other["test"]["mean"] == exact["test"]["mean"]
    assert other["cost"]["circuits"] > 0


@pytest.mark.slow
def test_noisy_candidates_with_different_numbers_of_rules_play_compiled(swing):
    parts = assemble(swing("optimizer.iterations=0", "backend=density").config, Path())
    policy, rng = parts.policy, np.random.default_rng(0)
    genomes, states = policy.random_genomes(rng, 12), policy.space.typical_states(rng, 50)
    program = policy.express(genomes).program()
    for index, genome in enumerate(genomes):
        own = dataclasses.replace(
            program, spans=program.spans[index:], outputs=program.outputs[index:]
        )
        policy.adopt(genome)
        decided = policy.head.decide(outputs_of(own, states))
        np.testing.assert_allclose(decided, policy.decide(states), atol=1e-3)


def test_a_search_improves_typed_formulas(swing):
    few = "optimizer.episodes=32", "optimizer.validation_episodes=200", "optimizer.early_stop=false"
    first, *_, last = swing(*few, "optimizer.iterations=24").metrics
    assert last["validation/mean"] > first["validation/mean"] + 10


@pytest.mark.parametrize(
    ("choice", "form"),
    [
        ("policy.conclusions=linear", r"push = .*velocity"),
        ("policy.conclusions=constant", r"push = -?[\d.]+$"),
        ("policy.conclusions=levels", r"push -?\d$"),
        ("env.action_levels=3", r"push -?\d$"),
    ],
)
def test_each_kind_of_conclusion_solves_the_mountain(train, choice, form):
    run = train("env=mountaincar_continuous", choice)
    assert run.result["solved"]
    matches = [bool(re.search(form, line)) for line in run.policy.describe()]
    assert any(matches) if "linear" in choice else all(matches)


def test_a_stored_run_with_levels_starts_a_run_with_formulas(train):
    folder = RELEASED / "f669acb" / "runs" / "levels"
    old, still = qexp.load(folder).policy, ("optimizer.iterations=0", "optimizer.prune=false")
    states = old.space.typical_states(np.random.default_rng(0), 200)
    env = f"env={qexp.load(folder).result['env']}"
    for start in (folder, folder / "rules.txt"):
        new = train(
            env, f"init={start}", "policy.conclusions=linear", "env.action_levels=null", *still
        ).policy
        assert not new.space.actions
        assert np.array_equal(new.decide(states), old.space.action_rows(old.decide(states)))


def test_distilling_gives_back_a_teachers_formulas(swing, train):
    teacher = swing("optimizer.iterations=0")
    few = "optimizer.samples=3000", "optimizer.iterations=1"
    student = train("env=pendulum", "optimizer=distill", f"optimizer.teacher={teacher.path}", *few)
    assert student.result["train"]["r2"] > 0.97
    assert student.result["test"]["mean"] == pytest.approx(teacher.result["test"]["mean"], rel=0.1)


@pytest.mark.slow
def test_one_formula_balances_mujocos_pole(train):
    run = train(
        "env=inverted_pendulum", "optimizer.validation_episodes=10", "optimizer.prune=false"
    )
    assert (run.result["test"]["mean"], run.result["size"]) == (1000, 0)


def test_an_env_that_cannot_draw_is_still_explained(swing, cli, monkeypatch):
    run = swing("optimizer.iterations=0")
    monkeypatch.setattr("gymnasium.envs.classic_control.PendulumEnv.render", lambda _: 1 / 0)
    assert "episode.gif is left out" in cli("explain", run.path).err
    assert (run.path / "circuit.png").is_file()
