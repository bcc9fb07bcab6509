"""`chc` from rules that are fitted to a teacher, and a user's function as the teacher."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import qexp
from qexp.core.errors import InputError, QexpError
from qexp.core.notices import QexpWarning
from qexp.core.seeds import Stream, episode_seeds
from tests.conftest import QUICK

SMALL = "optimizer.population=4", "evaluation.points=2"
CARTPOLE = "env=gym", "env.id=CartPole-v1", "env.max_steps=40", *SMALL


class Mixer(gymnasium.Env):
    """Five readings in a Dict, of which two tell the right setting."""

    observation_space = gymnasium.spaces.Dict({"levels": gymnasium.spaces.Box(-1, 1, (5,))})
    action_space = gymnasium.spaces.Box(-2, 2, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self._draw(), {}

    def _draw(self):
        self.levels = self.np_random.uniform(-1, 1, 5).astype(np.float32)
        return {"levels": self.levels}

    def step(self, action):
        self.time += 1
        reward = -abs(float(action[0] - mixing({"levels": self.levels})))
        return self._draw(), reward, False, self.time == 5, {}


def mixing(observation):
    return observation["levels"][0] - 0.5 * observation["levels"][3]


def balancing(observation):
    return int(observation[2] + 0.3 * observation[3] > 0)


def test_rules_recover_a_functions_formula_within_the_budget(train):
    run = train("budget.env_steps=1500", *SMALL, env=Mixer, teacher=mixing)
    assert run.result["test"]["mean"] > -0.05 and run.policy.size == 0
    assert set(run.policy.uses()) == {0, 3} and run.result["train"]["r2"] > 0.999
    assert run.result["teacher"]["score"] == pytest.approx(0, abs=1e-5)
    assert run.result["cost"]["env_steps"] <= 1500
    assert run.result["stopped_by"] == "budget.env_steps"


class Settling(Mixer):
    """Only the first observation of each long episode says anything."""

    def step(self, action):
        _, reward, *_ = super().step(action)
        self.levels = np.zeros(5, np.float32)
        return {"levels": self.levels}, reward, False, self.time == 400, {}


def test_rules_learn_from_many_starts_where_episodes_are_long(train):
    starts = set()

    def teacher(observation):
        starts.add(observation["levels"].tobytes())
        return mixing(observation)

    line = "budget.env_steps=8000", "evaluation.episodes=2", *SMALL
    run = train(*line, env=Settling, teacher=teacher)
    # The budget holds only 20 whole episodes.
    assert len(starts) > 100 and run.result["cost"]["env_steps"] <= 8000
    assert run.result["test"]["mean"] > -0.5


def test_a_network_is_the_teacher_at_real_size_alone():
    config = qexp.compose(env=Mixer)
    assert (config["optimizer"]["teacher"], config["policy"]["max_rules"]) == ("auto", 8)
    for line in (["env=gym", "env.id=CartPole-v1"], ["env=lunarlander"], ["protocol=paper"]):
        assert qexp.compose(line)["optimizer"]["teacher"] is None


@pytest.mark.slow
def test_a_teacher_that_is_trained_first_is_paid_from_the_budget(train):
    run = train("budget.env_steps=4000", env=Mixer)
    teacher = run.config["teacher"]
    assert (teacher["policy"]["name"], teacher["optimizer"]["name"]) == ("mlp", "sac")
    assert run.result["teacher"]["env_steps"] == 3000 < run.result["cost"]["env_steps"] <= 4000
    assert run.result["test"]["mean"] > -1
    again = train(f"init={run.path}", "budget.env_steps=500", env=Mixer)
    assert "teacher" not in again.config and "teacher" not in again.result


@pytest.mark.slow
@pytest.mark.parametrize("line", [["optimizer=distill"], ["policy=tree"], SMALL[:1]])
def test_a_named_function_teaches_and_is_scored_on_the_test_episodes(cli, line):
    Path("shaky.py").write_text("def act(observation):\n    return observation[2] > 0\n")
    words = "env=gym", "env.id=CartPole-v1", "budget.env_steps=2000", "optimizer.teacher=shaky:act"
    assert "Teacher: agrees on" in cli(*QUICK, *words, *line, "hydra.run.dir=run").out
    env, total = gymnasium.make("CartPole-v1"), 0
    for seed in episode_seeds(0, Stream.TEST, 5).tolist():
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, reward, over, *_ = env.step(int(observation[2] > 0))
            total += reward
    assert qexp.load("run").result["teacher"]["score"] == total / 5
    # The rules need no teacher, but training on would import it.
    cli("evaluate", "run")
    assert "--trust" in cli("resume", "run", "budget.env_steps=2200", status=2).err
    if line == SMALL[:1]:
        cli("resume", "run", "budget.env_steps=4000", "--trust")
        assert qexp.load("run").result["cost"]["env_steps"] > 3000


@pytest.mark.parametrize(
    ("teacher", "words"),
    [
        (lambda _: 2, "gave 2 .* Return an action of Discrete"),
        (lambda _: 0.5, "gave 0.5"),
        (lambda _: [0, 1], r"gave \[0, 1\]"),
        (lambda _: None, "gave None"),
        (lambda _: "left", "gave 'left'"),
        (lambda _: 1 / 0, "raised ZeroDivisionError"),
        (lambda env, observation: 0, "It is called with one observation"),
    ],
)
@pytest.mark.slow_after_first
def test_a_bad_action_is_named(train, teacher, words):
    with pytest.raises(QexpError, match=words):
        train(*CARTPOLE, teacher=teacher)


@pytest.mark.slow
def test_a_function_must_keep_to_the_mask_and_is_held_to_the_bounds(train):
    with pytest.raises(QexpError, match="which the action mask forbids"):
        train("env=gym", "env.id=benchmarks.untuned:Battery-v0", teacher=lambda _: 2)
    with pytest.warns(QexpWarning, match="clipped"):
        run = train("budget.env_steps=300", *SMALL, env=Mixer, teacher=lambda _: 7)
    assert run.result["teacher"]["score"] == pytest.approx(-5 * 2, abs=2)


@pytest.mark.parametrize(
    ("line", "teacher", "words"),
    [
        ("optimizer.teacher=math:balancing", None, "math has no function balancing"),
        ("encoding=bins", balancing, "encoding=sharp"),
        ("twin=learned", balancing, "Leave out twin=learned"),
        ("optimizer.teacher=dqn", balancing, "both name the teacher"),
        ("seed=1", "outputs/run", "teacher= takes a function"),
    ],
)
@pytest.mark.slow_after_first
def test_a_teacher_that_cannot_be_used_is_refused(train, line, teacher, words):
    with pytest.raises(InputError, match=words):
        train(*CARTPOLE, line, teacher=teacher)


@pytest.mark.slow
def test_a_function_from_python_is_given_again_to_resume(train):
    line = *CARTPOLE, "budget.env_steps=2000"
    whole = train(*line, teacher=balancing)
    half = train(*line, teacher=balancing, callback=lambda row: row["iteration"] == 2)
    with pytest.raises(InputError, match="Pass it again with the argument teacher="):
        qexp.load(half.path).resume()
    resumed = qexp.load(half.path).resume(teacher=balancing)
    assert resumed.policy.describe() == whole.policy.describe()
    assert resumed.result["test"]["mean"] == 40


@pytest.mark.slow
def test_runs_are_reused_only_with_the_same_function():
    line = [*QUICK, *CARTPOLE, "budget.env_steps=400", "hydra.sweep.dir=many"]
    qexp.multirun(line, {"seed": [0]}, teacher=lambda _: 0)
    (file,) = Path("many").rglob("result.json")
    first = json.loads(file.read_text())
    qexp.multirun(line, {"seed": [0]}, teacher=lambda _: 0)
    assert json.loads(file.read_text()) == first
    with pytest.raises(InputError, match="the teacher"):
        qexp.multirun(line, {"seed": [0]}, teacher=lambda _: 1)
