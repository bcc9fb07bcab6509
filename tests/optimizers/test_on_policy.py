import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

import qexp
from qexp.envs.spaces.controls import Control, Controls
from qexp.envs.spaces.space import Space
from qexp.evaluation.head import ActionHead
from qexp.experience.transitions import Transitions
from qexp.extend import check_parts
from qexp.optimizers.gradients.distribution import Distribution
from qexp.optimizers.ppo import PPO
from tests.paper import parts_for


@pytest.fixture
def distribution():
    parts = Control("gear", 0, 2, True), Control("push", -1, 1, False)
    return Distribution(ActionHead(Space((), (), 0, Controls(parts, (2,), "float32", None))), 0.5)


@pytest.mark.parametrize("temperature", [1, 0.5])
def test_draws_follow_the_softmax_and_the_gaussian(distribution, temperature):
    distribution.temperature = temperature
    outputs = np.array([1, 0, -1, 0.3], np.float32)
    draws = distribution.actions(outputs + distribution.noise(np.random.default_rng(0), 40_000))
    assert draws[:3].mean(axis=1) == pytest.approx(softmax(outputs[:3] / temperature), abs=0.01)
    assert stats.kstest(draws[3], stats.norm(0.3, 0.5).cdf).pvalue > 0.01


@pytest.mark.parametrize("temperature", [1, 0.5])
def test_the_likelihoods_slopes_are_scipys(distribution, temperature):
    distribution.temperature = temperature
    outputs, draw = np.array([1, 0, -1, 0.3]), np.array([0, 1, 0, 0.9])

    def expected(x):
        probabilities = softmax(x[:3] / temperature)
        log = np.log(probabilities[1]) + stats.norm(x[3], np.exp(x[4])).logpdf(0.9)
        return np.array([log, stats.entropy(probabilities)])

    point = np.r_[outputs, np.log(0.5)]
    slopes = np.array([expected(point + s) - expected(point - s) for s in 1e-5 * np.eye(5)]) / 2e-5
    found = distribution.likelihood(outputs[None], draw[:, None])
    assert np.r_[found.d_outputs, found.d_log_std][:, 0] == pytest.approx(slopes[:, 0], abs=1e-5)
    assert found.d_entropy[:, 0] == pytest.approx(slopes[:4, 1], abs=1e-5)


def test_a_time_limit_bootstraps_and_an_ending_does_not():
    keys = "optimizer=ppo optimizer.critic=[4] optimizer.discount=0.5 optimizer.trace=1"
    ppo = parts_for("policy=mlp", *keys.split()).optimizer
    ppo.start()
    ppo.learner.normaliser.mean = 100.0
    # Slot 0 ends at its second step, and slot 1 is cut off there.
    slots, states, late = np.array([0, 1, 0, 1]), np.zeros((4, 4)), np.arange(4) >= 2
    ends = late & (slots == 0), late & (slots == 1)
    steps = Transitions(slots, states, slots, states, np.ones(4), *ends)
    advantages, _ = ppo.estimate_advantages(steps)
    assert advantages + 100 == pytest.approx([1.5, 1.5 + 25, 1, 1 + 50])
    assert ppo._values(states) == pytest.approx([100] * 4)


@pytest.mark.parametrize("policy", ["vqc", "mlp"])
@pytest.mark.parametrize("line", ["optimizer=ppo", "optimizer=reinforce"])
def test_the_lake_is_learned(train, policy, line):
    assert train("env=frozenlake", f"policy={policy}", line).result["test"]["exact"] == 1


def test_cartpole_is_learned_by_default(train):
    result = train("policy=vqc").result
    assert result["test"]["mean"] > 490 and result["cost"]["env_steps"] <= 200_000


@pytest.mark.parametrize("optimizer", ["ppo", "reinforce"])
@pytest.mark.parametrize("steps", [1, 777])
def test_a_budget_is_kept_to_the_step(train, optimizer, steps):
    run = train("policy=vqc", f"optimizer={optimizer}", f"budget.env_steps={steps}")
    assert run.result["cost"]["env_steps"] == steps


@pytest.mark.parametrize(
    "line",
    [
        "env=grid_5x4 env.p=0.8 curriculum=stochastic",
        "env.wrappers=[{name:ClipReward,kwargs:{max_reward:0.5}}]",
    ],
)
def test_a_resume_goes_on_in_mid_episode(line):
    few = "optimizer.iterations=8", "optimizer.envs=3", "optimizer.steps=7"
    check_parts(["policy=mlp", "optimizer=ppo", *few, *line.split()])


def test_a_run_on_a_twin_resumes_to_the_same_weights(train, cli, monkeypatch):
    setting = "policy=mlp", "optimizer=ppo", "optimizer.iterations=3", "optimizer.early_stop=false"
    whole, step, steps = train(*setting), PPO.step, iter([True, False])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(PPO, "step", lambda self: 1 / next(steps) and step(self))
        train(*setting, "checkpoint_seconds=0", "hydra.run.dir=run")
    cli("resume", "run")
    assert (qexp.load("run").policy.weights == whole.policy.weights).all()


def test_a_circuit_as_critic_learns_values():
    keys = "policy=mlp optimizer=ppo optimizer.critic=vqc optimizer.critic_rate=0.006"
    ppo = parts_for(*keys.split(), "optimizer.anneal=false").optimizer
    ppo.start()
    inputs = np.random.default_rng(0).uniform(-1, 1, (64, 4)).astype(np.float32)
    targets = inputs[:, 0] - inputs[:, 2]
    for _ in range(150):
        ppo._update_critic(inputs, targets)
    values = ppo._critic.run(ppo.learner.critic.weights[None], inputs)[0, :, 0]
    assert np.abs(values - targets).mean() < 0.1
    assert ppo.policy.backend.cost.circuits > 150 * 64
