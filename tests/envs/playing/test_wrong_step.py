"""A compiled step that is right near the start, and wrong where the trained policy goes."""

import csv

import gymnasium
import numpy as np
import pytest

import qexp.extend
from qexp.core.notices import QexpWarning


def move(state, action, constants, rng):
    state[0] += 1.0 if action[0] > 0.5 else -1.0
    return state[0] / 50, False


class Cliff(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-101, 101, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0.0
        return np.array([self.x], "f"), {}

    def step(self, action):
        self.x += 1 if action else -1
        fell = self.x > 90
        return np.array([self.x], "f"), -500.0 if fell else self.x / 50, fell, False, {}

    def compiled_step(self):
        return qexp.extend.CompiledStep(move)


gymnasium.register("ForgottenCliff-v0", entry_point=Cliff, max_episode_steps=100)


@pytest.mark.slow
def test_it_is_a_stored_warning_and_reaches_no_threshold(train, cli, tmp_path):
    with pytest.warns(QexpWarning, match="compiled step departs"):
        run = train(
            "env=gym", "env.id=ForgottenCliff-v0", "env.solved=50", "optimizer.iterations=2"
        )
    assert run.result["validation"]["mean"] > 50 > run.result["test"]["mean"]
    assert any("the env gives reward -500" in each for each in run.result["warnings"])
    cli("report", run.path, "--output", "report")
    with (tmp_path / "report" / "efficiency.csv").open(encoding="utf-8-sig") as file:
        assert [row["reached"] for row in csv.DictReader(file)] == ["0"]
