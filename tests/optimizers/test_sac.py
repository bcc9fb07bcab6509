"""Soft actor-critic: its densities and gradients against oracles, and whole runs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

import qexp
from qexp.config.composer import Composer
from qexp.experience.transitions import Transitions
from qexp.optimizers.gradients import squashed
from qexp.optimizers.gradients.normaliser import ValueNormaliser
from tests.own_envs import AIM, COUNTED, Counted
from tests.paper import parts_for

SMALL = "optimizer=sac optimizer.batch=32 evaluation.points=2"
CIRCUIT = "policy=vqc policy.qubits=3 policy.layers=3"
NETWORK = "policy=mlp policy.hidden=[16]"


def differences(loss, values, step):
    """Central differences of `loss()` in each of `values`, which it reads."""
    slopes = np.empty(values.shape)
    for at in np.ndindex(values.shape):
        kept = values[at]
        values[at] = kept + step
        above = loss()
        values[at] = kept - step
        slopes[at], values[at] = (above - loss()) / (2 * step), kept
    return slopes


def assert_alike(found, expected):
    """As whole vectors, since a difference may cross a ReLU's kink."""
    assert np.linalg.norm(found - expected) < 0.03 * np.linalg.norm(expected)


@settings(max_examples=20, deadline=None)
@given(output=st.floats(-0.95, 0.95), spread=st.floats(-1, 0.1), noise=st.floats(-2, 2))
def test_a_draw_has_the_density_that_it_reports(output, spread, noise):
    noises = np.array([[noise - 1e-4], [noise], [noise + 1e-4], [0]])
    drawn = squashed.sample(np.full((4, 1), output), np.full((4, 1), spread), noises)
    below, _, above, median = drawn.actions[:, 0]
    chance = norm.cdf(noise + 1e-4) - norm.cdf(noise - 1e-4)
    assert drawn.log_prob[1] == pytest.approx(np.log(chance / (above - below)), abs=1e-4)
    assert median == pytest.approx(output, abs=1e-9)


def test_draws_far_past_the_bounds_keep_their_density():
    outputs, zeros = np.array([[-300.0], [-19], [3], [22], [300]]), np.zeros((5, 1))
    drawn = squashed.sample(outputs, zeros, zeros)
    u = (outputs + np.sign(outputs) * (np.arctanh(0.95) - 0.95))[:, 0]
    density = norm.logpdf(0, scale=np.exp(-2 + 3 * np.tanh(0.55))) + 2 * np.log(np.cosh(u))
    assert drawn.log_prob == pytest.approx(density, abs=1e-8)
    assert drawn.actions[:, 0] == pytest.approx(np.tanh(u), abs=1e-12)


def test_the_slopes_of_draws_are_their_differences_even_far_past_the_bounds():
    outputs, spreads, noise, weights = np.random.default_rng(0).normal(size=(4, 12, 2))
    outputs[0] = 40, -40

    def loss():
        drawn = squashed.sample(outputs, spreads, noise)
        return (weights * drawn.actions).sum() + 0.3 * drawn.log_prob.sum()

    found = squashed.sample(outputs, spreads, noise).pullback(weights, 0.3)
    for slopes, values in zip(found, (outputs, spreads), strict=True):
        assert slopes == pytest.approx(differences(loss, values, 1e-6), abs=1e-5)


def learner(*lines):
    """With two controls of unlike bounds, and values in units that are not 0 and 1."""
    optimizer = parts_for(*AIM, *" ".join([SMALL, *lines]).split()).optimizer
    optimizer.start()
    optimizer.learner.normaliser = ValueNormaliser(-3.0, 2.0, 2.0)
    return optimizer


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", [f"{NETWORK} optimizer.critic=[8]", f"{CIRCUIT} optimizer.critic=vqc"]
)
def test_the_gradients_of_actor_and_critics_are_the_differences_of_their_losses(line):
    sac, rng = learner(line), np.random.default_rng(0)
    features, noise = rng.uniform(-1, 1, (16, 1)), rng.normal(size=(16, 2))
    inputs = sac._inputs(features)

    def values(pairs):
        return -3 + 2 * sac._critic.ideal(sac._online, pairs)[..., 0].astype(float)

    def actor_loss():
        drawn = sac._sample(features, inputs, noise)
        return (0.4 * drawn.log_prob - values(np.c_[inputs, drawn.actions]).min(axis=0)).mean() / 2

    in_policy, in_spreads, _ = sac.actor_gradients(features, inputs, 0.4, noise)
    assert_alike(in_policy, differences(actor_loss, sac.learner.actor.weights, 1e-3))
    assert_alike(in_spreads, differences(actor_loss, sac.learner.log_std.weights, 1e-3))
    pairs, wanted = np.c_[inputs, np.tanh(noise)].astype(np.float32), rng.normal(size=16)

    def critic_loss():
        return (((values(pairs) - wanted) / 2) ** 2).mean(axis=1).sum() / 2

    assert_alike(
        sac.critic_gradient(pairs, wanted).reshape(2, -1),
        differences(critic_loss, sac._online, 1e-3),
    )


@pytest.mark.slow
def test_a_target_takes_the_lower_critic_and_the_entropy_unless_the_episode_ended():
    sac, features, noise = learner(NETWORK), np.zeros((2, 1)), np.ones((2, 2))
    for weights, value in zip(sac.learner.targets, (5, 1), strict=True):
        weights[:] = 0
        sac._critic.output_layer(weights)[-1] = value
    ended, rewards = np.array([False, True]), np.array([7.0, 8.0])
    steps = Transitions(np.zeros(2), features, noise, features, rewards, ended, ~ended)
    sac.learner.replay.add(steps, 0.5)
    log = sac._sample(features, sac._inputs(features), noise).log_prob[0]
    targets = sac.soft_targets(*sac.learner.replay._rows(np.arange(2)), 0.1, noise)
    assert targets == pytest.approx([7 + 0.5 * (-3 + 2 * 1 - 0.1 * log), 8])


@pytest.mark.slow
def test_a_delayed_actor_takes_one_step_for_so_many_of_the_critics():
    sac = learner(NETWORK, "optimizer.policy_delay=3 optimizer.warmup=20 optimizer.steps=60")
    sac.stage_changed(10)
    sac.step()
    counts = [rule.count for rule in (sac.learner.actor, sac.learner.log_alpha)]
    assert sac.learner.critics.count > 30
    assert counts == [sac.learner.critics.count // 3] * 2


@pytest.mark.slow
def test_the_gain_reaches_the_critics_and_a_null_discount_follows_the_step_limit():
    sac = learner(NETWORK, "optimizer.input_gain=3 optimizer.discount=null env.max_steps=50")
    features = np.array([[-1.0], [0.5]])
    assert sac._inputs(features) == pytest.approx(3 * sac.policy.vectors(features))
    assert sac._discount == pytest.approx(0.96)


@pytest.mark.slow
@pytest.mark.parametrize("line", [NETWORK, CIRCUIT, f"{CIRCUIT} optimizer.critic=vqc"])
def test_it_learns_two_controls_and_counts_every_step(train, line):
    Counted.steps, budget = 0, "budget.env_steps=801 optimizer.updates=1"
    result = train(*AIM, COUNTED, *f"{SMALL} {line} {budget}".split()).result
    # The middle of the bounds scores -3.5.
    assert result["test"]["mean"] > -0.8
    assert (result["cost"]["env_steps"], result["stopped_by"]) == (801, "budget.env_steps")
    assert 801 + result["cost"]["curve_steps"] + result["test"]["steps"] == Counted.steps


@pytest.mark.slow
def test_under_a_budget_of_seconds_the_warm_up_leaves_time_to_learn(train):
    slow = "env.wrappers=[tests.own_envs:Slow] budget.seconds=1 optimizer.steps=20"
    result = train(*AIM, *f"{SMALL} {NETWORK} {slow}".split()).result
    assert result["stopped_by"] == "budget.seconds" and result["cost"]["updates"] > 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("env=cartpole", "needs continuous actions, .* Use .*optimizer=ppo"),
        (f"{' '.join(AIM)} env.kwargs.actions=multidiscrete", "needs continuous actions"),
    ],
)
def test_discrete_actions_are_refused(line, message):
    with pytest.raises(qexp.InputError, match=message):
        Composer().config(f"policy=mlp optimizer=sac {line}".split())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The env's actions have no bounds")
@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("env.kwargs.actions=unbounded", "needs both bounds.*env.action_ranges"),
        ("optimizer.critic=[1500,500] optimizer.batch=65536", "optimizer.batch would hold"),
    ],
)
def test_what_cannot_work_is_refused_before_training(train, key, message):
    with pytest.raises(qexp.InputError, match=message):
        train(*AIM, "policy=mlp", "optimizer=sac", *key.split())


@pytest.mark.slow
def test_it_is_the_teacher_where_actions_are_continuous(train):
    short = "teacher.optimizer.iterations=4 teacher.optimizer.batch=32 optimizer.samples=50"
    run = train(*AIM, "policy=tree", *short.split())
    teacher = qexp.load(run.path / "teacher").result
    assert (teacher["policy"], teacher["optimizer"]) == ("mlp", "sac")
    assert run.result["test"]["mean"] == 0
    for key, expected in {
        "teacher.policy=vqc": ["vqc", "sac"],
        "optimizer.teacher=dqn": ["dqn", "ddqn"],
    }.items():
        config = Composer().config([*AIM, "policy=tree", key])["teacher"]
        assert [config[group]["name"] for group in ("policy", "optimizer")] == expected
