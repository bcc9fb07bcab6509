import contextlib
import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import qexp
from qexp.core.notices import QexpWarning
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.playing.env_factory import seed_outside_generators
from tests.conftest import QUICK
from tests.everyday_envs import own

BRIEFLY = [
    "optimizer.iterations=10",
    "optimizer.validation_episodes=20",
    "evaluation.points=1",
    "optimizer.population=20",
    "optimizer.episodes=8",
]
FAMILIES = {
    "qrbs": "optimizer.iterations=2 optimizer.population=6 optimizer.validation_episodes=4",
    "mlp": "optimizer=cmaes optimizer.iterations=2 optimizer.population=6 "
    "optimizer.validation_episodes=4",
    "dqn": "optimizer.iterations=12 optimizer.warmup=8 optimizer.validation_episodes=4",
    "vqc": "optimizer.iterations=2 optimizer.envs=3 optimizer.steps=5 optimizer.epochs=1",
    "table": "optimizer.iterations=60",
    "grover": "optimizer.iterations=60",
    "rbm": "optimizer.iterations=30 backend=exact",
    "tree": "optimizer.teacher=table teacher.optimizer.iterations=60 optimizer.samples=40",
}


def plain_loop(act, name, episodes, **arguments):
    env, total = gymnasium.make(name, disable_env_checker=True, **arguments), 0.0
    for seed in episode_seeds(0, Stream.TEST, episodes).tolist():
        seed_outside_generators(seed)
        (observation, _), over = env.reset(seed=seed), False
        while not over:
            observation, reward, *ends, _ = env.step(act(observation))
            total, over = total + np.sum(reward), any(ends)
    return total / episodes


@st.composite
def lifts(draw):
    dtype = draw(st.sampled_from(["float64", "float32", "float16", "int64", "int8", "uint8"]))
    wide = dtype in ("float64", "int64")
    zero = draw(st.sampled_from([10, 10**12] if wide else [10, 100]))
    unit = draw(st.sampled_from([1, 1e-3, 1e6] if dtype == "float64" else [1, 2]))
    return {
        "dtype": dtype,
        "zero": zero,
        "unit": unit,
        "bounds": draw(st.sampled_from([None, [zero - 3 * unit, zero + 3 * unit]])),
        "chance": draw(st.sampled_from(["own", "numpy", "python", "shared"])),
        "boxed": draw(st.booleans()),
        "max_episode_steps": draw(st.integers(1, 6)),
    }


@pytest.mark.parametrize("policy", FAMILIES)
@settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(lifts())
@pytest.mark.slow_after_first
def test_the_test_score_is_a_plain_loops(train, policy, arguments):
    typed = {key: "null" if value is None else value for key, value in arguments.items()}
    line = [f"policy={policy}", *FAMILIES[policy].split(), "evaluation.points=1"]
    run = train(*own("Lift", **typed), *line, "evaluation.episodes=12")
    for kept in (run.policy, qexp.load(run.path).policy):
        expected = plain_loop(kept.act, "Lift-v0", 12, **arguments)
        assert run.result["test"]["mean"] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["box", "discrete", "multidiscrete", "tuple", "dict"])
def test_that_holds_for_each_kind_of_space(train, name):
    line = "env=gym", "env.id=tests.own_envs:Guess-v0", f"env.kwargs.space={name}"
    run = train(*line, "env.max_steps=3", "policy=table", "optimizer.iterations=50")
    expected = plain_loop(run.policy.act, "Guess-v0", 5, space=name, max_episode_steps=3)
    assert run.result["test"]["mean"] == pytest.approx(expected)


@pytest.mark.parametrize("stored", [False, True])
def test_a_coin_cannot_be_solved(train, stored):
    line = *own("Toss", stored=stored), *BRIEFLY, "env.solved=0.9", "evaluation.episodes=400"
    with pytest.warns(QexpWarning, match="seed does not decide"):
        result = train(*line).result
    low, high = result["test"]["ci95"]
    assert 0.38 < low < high < 0.62 and result["solved"] is False


@pytest.mark.parametrize(
    "arguments",
    [
        {"dtype": "int64"},
        {"zero": 1.7e9},
        {"constant": 1e12},
        {"boxed": True},
        {"chance": "shared"},
        {"bounds": [-1e9, 1e9]},
    ],
    ids=str,
)
def test_ordinary_envs_reach_their_optimum(train, arguments):
    run = train(*own("Lift", **arguments), *BRIEFLY, "evaluation.episodes=40")
    zero = arguments.get("zero", 0)
    best = plain_loop(lambda seen: int(seen[0] < zero), "Lift-v0", 40, **arguments)
    assert run.result["test"]["mean"] == best


def test_an_entry_point_may_wrap_its_env(train):
    best = plain_loop(lambda seen: int(seen[0] < 0), "Lift-v0", 5)
    assert train(*own("TripledLift"), *BRIEFLY).result["test"]["mean"] == 3 * best


def test_global_generators_repeat_and_are_left_alone(train):
    np.random.seed(5)
    first, second = (train(*own("Lift", chance="numpy"), *BRIEFLY) for _ in range(2))
    assert first.result["test"] == second.result["test"]
    assert np.random.random() == np.random.RandomState(5).random()


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("Shelf", "policy=qrbs optimizer.iterations=10 optimizer.validation_episodes=2"),
        ("AskedShelf", "policy=table optimizer.iterations=400 optimizer.discount=0.5"),
        ("Shelf", "policy=grover optimizer.iterations=400"),
        (
            "AskedShelf",
            "policy=mlp optimizer=cmaes optimizer.iterations=5 optimizer.validation_episodes=2",
        ),
        ("Shelf", "policy=dqn optimizer.iterations=150 optimizer.validation_episodes=2"),
        ("Shelf", "policy=vqc optimizer.iterations=10 optimizer.envs=4"),
        ("Shelf", "policy=tree optimizer.teacher=table optimizer.samples=40"),
    ],
)
def test_masks_hold_in_training_in_act_and_in_the_export(train, cli, name, line):
    teacher = ["teacher.optimizer.iterations=400", "teacher.optimizer.discount=0.5"] * (
        "tree" in line
    )
    run = train(*own(name), *line.split(), *teacher, "evaluation.points=2")
    assert run.result["test"]["mean"] == 6
    cli("export", run.path)
    for act in (run.policy.act, runpy.run_path(str(run.path / "policy.py"))["act"]):
        assert act(1, [1, 1, 1]) == 2
        assert act(1, {"action_mask": [0, 1, 0]}) == 1


def test_a_fault_is_named_at_its_step(train):
    with pytest.raises(qexp.QexpError, match=r"gave inf for x0, at step \d of the episode"):
        train(*own("Lift", gauge="inf"), "policy=dqn", "env.ranges=[[-3,3]]")


def test_bounds_that_are_too_narrow_get_one_warning(cli):
    printed = cli(*own("Lift", bounds=[0, 1]), *BRIEFLY, *QUICK, "hydra.run.dir=run").err
    assert printed.count("warning:") == 1 and "outside its space" in printed
    assert len(qexp.load("run").result["warnings"]) == 1


def test_running_statistics_are_refused(train):
    with pytest.raises(qexp.InputError, match="statistics change as it plays"):
        train(*own("Lift"), "env.wrappers=[NormalizeObservation]")


def test_integer_keys_come_back_from_disk(train, cli):
    Path("env").mkdir()
    Path("env/swapped.yaml").write_text(
        "# @package _global_\ndefaults: [gym]\n"
        "env: {id: 'tests.everyday_envs:Lift-v0', kwargs: {buttons: {0: 1, 1: -1}}}\n"
    )
    run = train("env=swapped", *BRIEFLY, config_dir=".")
    assert run.config["env"]["kwargs"]["buttons"] == {0: 1, 1: -1}
    printed = cli("evaluate", run.path, "--trust").out
    assert run.result["test"]["mean"] >= -2 and f" {run.result['test']['mean']:.5g} (" in printed


def test_a_resume_keeps_its_ranges_and_names_a_changed_env(train, cli, monkeypatch):
    from tests.everyday_envs import Lift

    run = train(*own("Lift"), *BRIEFLY[1:], "optimizer.iterations=1")
    look = Lift.look
    monkeypatch.setattr(Lift, "look", lambda self: 50 * look(self))
    with contextlib.chdir(run.path):
        printed = cli("resume", ".", "optimizer.iterations=2", "--trust").err
    assert "env has changed" in printed and "plays differently" in printed
    assert qexp.load(run.path).policy.space == run.policy.space


def test_a_class_named_like_a_registered_env_is_the_one_that_is_played(train, monkeypatch):
    Path("namesake.py").write_text(
        "from tests.everyday_envs import Shelf\n\nclass Pendulum(Shelf): ...\n"
    )
    monkeypatch.syspath_prepend(".")
    line = "env.max_steps=4", "policy=table", "optimizer.iterations=5"
    run = train("env=gym", "env.id=namesake:Pendulum", *line)
    assert len(run.policy.space.actions) == 3 and run.policy.space.controls is None
