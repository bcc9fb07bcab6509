import runpy

import gymnasium
import pytest

from tests.everyday_envs import own

BRIEFLY = "evaluation.points=1", "optimizer.validation_episodes=2"


@pytest.mark.parametrize(
    "line",
    [
        "policy=mlp optimizer=ppo optimizer.iterations=20 optimizer.envs=4 optimizer.steps=24",
        "policy=dqn optimizer.iterations=300 optimizer.warmup=30",
        "policy=mlp optimizer=cmaes optimizer.iterations=20",
    ],
)
@pytest.mark.slow_after_first
def test_a_mask_in_the_observation_holds_in_training_in_act_and_in_the_export(train, cli, line):
    run = train(*own("Basket"), *line.split(), *BRIEFLY)
    assert run.result["test"]["mean"] == 9
    cli("export", run.path)
    env = gymnasium.make("Basket-v0")
    for act in (run.policy.act, runpy.run_path(str(run.path / "policy.py"))["act"]):
        (observation, info), taken = env.reset(), []
        assert act(observation, [1, 0, 0, 0, 0]) == 0
        for _ in range(3):
            taken.append(act(observation))
            assert act(observation, info) == taken[-1]
            observation, *_, info = env.step(taken[-1])
        assert sorted(taken) == [2, 3, 4]


@pytest.mark.parametrize(
    "line",
    [
        "policy=vqc policy.layers=1 optimizer.iterations=12 optimizer.envs=16 optimizer.steps=24",
        "policy=dqn optimizer.iterations=900",
    ],
)
@pytest.mark.slow
def test_a_list_of_ninety_actions_is_learned(train, line):
    run = train(*own("Basket", where="info", items=90), *line.split(), *BRIEFLY)
    # Random play scores 133 on average, and the best is 89 + 88 + 87.
    assert 230 < run.result["test"]["mean"] <= 264


@pytest.mark.parametrize("encoding", ["sharp", "angle"])
def test_rules_refuse_ninety_actions_and_name_what_takes_them(cli, encoding):
    refusal = cli(*own("Basket", where="info", items=90), f"encoding={encoding}", status=2).err
    assert "at most 64 actions" in refusal and "policy=vqc" in refusal
