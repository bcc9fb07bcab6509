"""Small budgets, small batches and unhelpful bounds: a run learns, or says why it cannot."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

from qexp.core.errors import InputError


class Dose(gymnasium.Env):
    """The best action is 100 + 50 x, and scores 0. Always giving 100 scores -0.5."""

    observation_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, low, high):
        self.action_space = gymnasium.spaces.Box(float(low), float(high), (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1, 1).astype("f")
        return self.x, {}

    def step(self, action):
        return self.x, -abs(float(action[0] - 100 - 50 * self.x[0])) / 50, True, False, {}


gymnasium.register("Dose-v0", Dose)


def dose(low, high):
    return "env=gym", "env.id=Dose-v0", f"env.kwargs.low={low}", f"env.kwargs.high={high}"


@pytest.mark.parametrize(
    "line",
    [
        "policy=vqc budget.env_steps=3000",
        "policy=vqc optimizer=reinforce budget.env_steps=3000",
        "policy=vqc optimizer.envs=1 optimizer.steps=1",
        "policy=mlp budget.env_steps=3000",
        "policy=dqn budget.env_steps=3000",
        "policy=table budget.env_steps=3000",
        "optimizer=distill budget.env_steps=3000",
        "budget.env_steps=3000",
    ],
)
@pytest.mark.slow_after_first
def test_a_small_run_learns_cartpole(train, line):
    # Random play scores 22, and a constant action 9.
    assert train(*line.split(), "seed=100").result["test"]["mean"] > 80


@pytest.mark.parametrize("line", ["optimizer=reinforce", "optimizer=ppo optimizer.steps=1"])
@pytest.mark.slow_after_first
def test_one_env_learns_a_table(train, line):
    rows = [f"{x:.3f},{'high' if x < 0 else 'low'}" for x in np.linspace(-1, 1, 200)]
    Path("rows.csv").write_text("\n".join(["x,label", *rows]))
    run = train("env=csv", "env.path=rows.csv", "policy=mlp", "optimizer.envs=1", *line.split())
    assert run.result["test"]["mean"] > 0.9 and run.metrics[0]["validation/mean"] < 0.9


@pytest.mark.parametrize("line", ["optimizer=chc", "policy=mlp", "policy=vqc", "policy=dqn"])
@pytest.mark.slow_after_first
def test_a_budget_that_is_too_small_is_named(train, line):
    warnings = train(line, "budget.env_steps=5").result["warnings"]
    assert any(warning.startswith("budget.env_steps is too small") for warning in warnings)


@pytest.mark.parametrize(("low", "high", "policy"), [(0, "inf", "vqc"), (-1e6, 1e6, "mlp")])
def test_bounds_that_say_nothing_are_refused_with_the_key(train, low, high, policy):
    with pytest.raises(InputError, match=r"env\.action_ranges"):
        train(*dose(low, high), f"policy={policy}")


def test_with_a_range_the_action_is_learned(train):
    line = "policy=vqc", "optimizer=ppo", "env.action_ranges=[[0,200]]", "budget.env_steps=1500"
    run = train(*dose(0, "inf"), *line)
    assert run.result["test"]["mean"] > -0.15 and 115 < run.policy.act([0.5])[0] < 135


@pytest.mark.parametrize("ranges", ["[[5,1]]", "[[-1,1]]", "[[0,1],[0,1]]"])
def test_a_range_must_fit_the_env(train, ranges):
    with pytest.raises(InputError, match=r"env\.action_ranges (has|gives)"):
        train(*dose(0, "inf"), "policy=vqc", f"env.action_ranges={ranges}")
