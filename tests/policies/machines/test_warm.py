import itertools
import json
import runpy

import dimod
import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from qexp.config.composer import Composer
from qexp.envs.spaces.controls import Control, Controls
from qexp.extend import check_parts
from qexp.policies.machines.actions import ActionSpins
from qexp.quantum.ising import Ising, exact_thermal
from qexp.quantum.mean_field import Spins
from tests.paper import parts_for

SMALL = "env=large_action", "env.state_bits=3", "env.action_bits=5", "env.keys=2"
KINDS = [
    "policy=rbm policy.hidden=[5]",
    "policy=dbm policy.hidden=[3,2]",
    "policy=qbm policy.hidden=[3]",
]


def warm(*line):
    policy = parts_for("optimizer=ddqn", *" ".join(line).split()).policy
    return policy, policy.space.typical_states(np.random.default_rng(0), 6)


@given(st.integers(0, 999), st.sampled_from([0, 0.3, 2]), st.floats(0.3, 2))
def test_free_energies_from_averages_are_close_to_the_true_ones(seed, field, beta):
    rng, edges = np.random.default_rng(seed), np.array([[0, 2], [0, 3], [1, 2], [1, 3]])
    model = Ising(rng.normal(0, 1.5, (5, 4)), edges, rng.normal(0, 0.05, 4))
    spins = Spins(beta, field, 3 if field else 1)
    true = spins.thermal(model, exact_thermal)
    assert spins.free_energy(model, true) == pytest.approx(true.free_energy, abs=0.003)
    assert spins.settled(model)[0] == pytest.approx(true.free_energy, abs=0.03 if field else 0.003)


@pytest.mark.parametrize("kind", KINDS)
def test_the_gradient_is_that_of_the_value(kind):
    policy, features = warm("env=grid_5x4 backend=exact", kind)
    actions, slope, weights = np.arange(6) % 4, np.linspace(-1, 2, 6), policy.weights

    def loss(weights):
        return policy.q_function().values_of(weights, features, actions)[0] @ slope

    expected = [(loss(weights + s) - loss(weights - s)) / 0.1 for s in 0.05 * np.eye(len(weights))]
    assert policy.q_function().values_of(weights, features, actions)[1](slope) == pytest.approx(
        expected, abs=0.02
    )


@pytest.mark.parametrize("kind", ["policy=rbm", "policy=dbm", "policy=qbm"])
def test_values_and_gradients_come_from_the_samples(kind):
    def measured(backend):
        policy, features = warm("env=grid_5x4", kind, backend)
        values, gradient_of = policy.q_function().values_of(
            policy.weights, features, np.arange(6) % 4
        )
        return values, gradient_of(np.ones(6))

    true, few, many = map(measured, ["backend=exact", "backend.reads=2", "backend.reads=2000"])
    for part in range(2):
        assert abs(many[part] - true[part]).max() < abs(few[part] - true[part]).max() / 5
    assert many[0] == pytest.approx(true[0], abs=0.1)


def test_the_transverse_field_matters():
    weak, strong = (
        warm("env=grid_5x4 policy=qbm", f"policy.transverse_field={g}") for g in (0.1, 2)
    )
    spreads = [np.ptp(policy.action_values(features)) for policy, features in (weak, strong)]
    assert spreads[0] > 1.3 * spreads[1]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=3))
def test_every_reading_is_an_action_and_every_action_a_reading(counts):
    controls = Controls(
        tuple(Control("c", -2, n - 3, True) for n in counts), (len(counts),), "i8", 2
    )
    code = ActionSpins(controls)
    assert (code.actions(code.spins(controls.choices)) == controls.choices).all()
    readings = np.array([*itertools.product((-1, 1), repeat=len(code))])
    assert (np.unique(code.actions(readings), axis=0) == controls.choices).all()


@pytest.mark.parametrize("backend", ["backend=neal", "backend=sqa", "backend=exact"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow_after_first
def test_the_drawn_action_is_the_best_of_all(kind, backend):
    policy, features = warm(*SMALL, kind, backend, "policy.action_scale=2 policy.hidden_bias=0")
    policy.weights += np.random.default_rng(0).normal(0, 0.05, len(policy.weights))
    judge, _ = warm(*SMALL, kind, "backend=exact")
    drawn = policy.q_function().best_actions(policy.weights, features, None)
    for state, action in zip(features, drawn, strict=True):
        tried = np.r_[[action], policy.space.controls.choices]
        values, _ = judge.q_function().values_of(policy.weights, np.tile(state, (33, 1)), tried)
        assert values[0] > values.max() - 0.3
    assert (policy.backend.cost.anneal_reads > 0) == (backend != "backend=exact")


@pytest.mark.parametrize("env", [" ".join(SMALL), "env=cartpole encoding.bins=3"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow_after_first
def test_the_exports_are_the_same_machine(train, cli, kind, env):
    line = "optimizer=ddqn", "backend=exact", *f"{env} {kind}".split()
    run = train(
        *line, "optimizer.iterations=9", "optimizer.warmup=2", "optimizer.validation_episodes=0"
    )
    cli("export", run.path)
    policy, act = run.policy, runpy.run_path(str(run.path / "policy.py"))["act"]
    parts = parts_for(*line)
    observations = [parts.task.make().reset(seed=seed)[0] for seed in range(4)]
    assert all(np.array_equal(act(each), policy.act(each)) for each in observations)
    policy.attach(parts.backend)
    features = policy.read(observations[0])
    action, units = policy.decide(features), policy.encoding.vectors(features)[0]
    taken = np.eye(2)[action[0]] if policy.space.actions else action[0]
    bqm = dimod.BQM.from_serializable(json.loads((run.path / "policy.bqm.json").read_text()))
    for name, values in (("state", units), ("action", taken)):
        bqm.fix_variables({f"{name}_{unit}": 2 * on - 1 for unit, on in enumerate(values)})
    value = logsumexp(-dimod.ExactSolver().sample(bqm).record.energy)
    assert policy.q_function().values_of(policy.weights, features, action)[0][0] == pytest.approx(
        value, abs=0.01
    )


def test_an_array_of_choices_brings_the_warm_machine_by_itself():
    def chosen(*line):
        config = Composer().config(["policy=qbm", *line])
        return [config[group]["name"] for group in ("policy", "encoding", "optimizer", "backend")]

    own = "env=gym", "env.id=tests.own_envs:Aim-v0", "env.kwargs.actions=multidiscrete"
    assert chosen(*own) == chosen("encoding=factored") == ["qbm", "factored", "ddqn", "neal"]
    assert chosen(*own, "optimizer=td")[1:3] == ["bins", "td"]
    assert chosen("env=grid_5x4")[1:3] == ["onehot", "td"]


def test_the_large_task_pays_for_the_nearest_keys_bits():
    env = gymnasium.make("qexp/LargeAction-v0", state_bits=5, action_bits=9, keys=3)
    for seed in range(20):
        state, keys = env.reset(seed=seed)[0], env.unwrapped
        nearest = min(range(3), key=lambda key: sum(keys.key_states[key] != state))
        action = keys.key_actions[nearest] ^ (np.arange(9) < 2)
        assert env.step(action)[1:3] == (7, True)


def test_the_defaults_for_an_array_follow_the_envs_rewards_and_the_budget(train):
    line = "env=gym", "env.id=qexp/LargeAction-v0", "env.kwargs={state_bits:3,action_bits:4}"
    short = "policy=rbm", "backend=exact", "budget.env_steps=120", "evaluation.points=1"
    tenfold = "env.wrappers=[tests.policies.machines.test_warm:Tenfold]"
    plain, scaled = train(*line, *short), train(*line, *short, tenfold)
    assert plain.result["cost"]["updates"] > 0
    assert scaled.policy.weights == pytest.approx(plain.policy.weights, abs=1e-3)
    assert scaled.policy.reward_scale == pytest.approx(plain.policy.reward_scale / 10)


def test_walkers_get_the_values_for_an_array_and_none_that_were_tuned_for_one_walker():
    line = "env=grid_5x3", "policy=rbm", "optimizer=ddqn"
    one, two = parts_for(*line), parts_for(*line, "env.agents=2")
    assert (one.optimizer.discount, one.optimizer.steps, one.policy.hidden_bias) == (0.95, 1, 0)
    assert two.optimizer.discount is two.optimizer.steps is None and two.policy.hidden_bias < 0


class Tenfold(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 10 * reward


@pytest.mark.slow
def test_a_small_large_task_is_learned_through_the_sampler(train):
    often = "optimizer.train_every=1 optimizer.batch=16 optimizer.warmup=20 policy.hidden=[12]"
    short = "optimizer.iterations=100", "optimizer.steps=20", *often.split()
    run = train(*SMALL, "policy=rbm", *short, "evaluation.episodes=50", "evaluation.points=2")
    assert run.result["test"]["mean"] > 4.5 and run.result["cost"]["anneal_reads"] > 0


def test_a_warm_machine_learns_a_grid_and_hands_it_on(train, cli):
    run = train("env=grid_4x3", "policy=rbm", "optimizer=ddqn")
    again = train(f"init={run.path}", "optimizer.iterations=0")
    assert run.result["test"]["exact"] == again.result["test"]["exact"] == 170
    assert "anneal reads" in cli("evaluate", run.path, "backend=sqa").out


@pytest.mark.parametrize("env", [" ".join(SMALL), "env=grid_4x3 env.agents=2 env.max_steps=3"])
@pytest.mark.slow
def test_drawn_actions_resume_to_the_same_policy(env):
    few = "optimizer.iterations=16", "optimizer.warmup=2", "optimizer.validation_episodes=3"
    check_parts(["policy=dbm", "policy.hidden=[3,2]", *few, *env.split()])


@pytest.mark.slow
def test_dwave_measures_its_temperature_and_samples_at_the_one_asked_for():
    device = "backend=dwave backend.solver=mock backend.budget=9 backend.reads=300"
    (policy, features), (judge, _) = (
        warm(*SMALL, KINDS[0], "policy.hidden_bias=0", backend)
        for backend in (device, "backend=exact")
    )
    actions = policy.q_function().best_actions(policy.weights, features, None)
    (values, gradient_of), (true, true_gradient_of) = (
        each.q_function().values_of(policy.weights, features, actions) for each in (policy, judge)
    )
    assert policy.backend.facts()["device_beta"] == pytest.approx(5, rel=0.1)
    assert values == pytest.approx(true, abs=0.05)
    assert gradient_of(np.ones(6) / 6) == pytest.approx(true_gradient_of(np.ones(6) / 6), abs=0.1)


def test_a_warm_machine_under_td_is_refused_with_the_fix(cli):
    refused = cli("env=grid_4x3", "policy=rbm", "policy.kind=warm", status=2)
    assert "Use optimizer=ddqn" in refused.err
