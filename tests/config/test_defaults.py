"""Defaults that follow from the env and the budget."""

import shlex
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import yaml

import qexp
from qexp import InputError
from qexp.config.composer import Composer
from qexp.core import cost
from qexp.core.nested import flatten
from qexp.envs.task import Task
from qexp.experiment.schema import comparable


class Wide(gymnasium.Env):
    """Name the sign of the first of some features."""

    made = steps = 0

    def __init__(self, features=20, actions="continuous"):
        Wide.made += 1
        self.observation_space = gymnasium.spaces.Box(-1, 1, (features,))
        self.action_space = {
            "continuous": gymnasium.spaces.Box(-1, 1, (1,)),
            "unbounded": gymnasium.spaces.Box(-np.inf, np.inf, (1,)),
            "amounts": gymnasium.spaces.Box(0, 99, (1,), int),
            "listed": gymnasium.spaces.Discrete(2),
        }[actions]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = np.float32(self.np_random.uniform(-1, 1, self.observation_space.shape))
        return self.seen, {}

    def step(self, action):
        Wide.steps += 1
        return self.seen, -abs(float(np.sum(action)) - (self.seen[0] > 0)), True, False, {}


WIDE = f"env=gym env.id={__name__}:Wide env.max_steps=1"
LISTED, SMALL = f"{WIDE} env.kwargs.actions=listed", f"{WIDE} env.kwargs.features=4"


def composed(line, folder=None):
    composer = Composer(folder)
    return flatten(composer.plain(composer.compose(line.split())))


@pytest.mark.parametrize(
    ("line", "optimizer"),
    [
        (WIDE, "sac"),
        (f"{WIDE} budget.env_steps=1000000 twin=none", "sac"),
        (f"{WIDE} budget.env_steps=1000001", "ppo"),
        (f"{WIDE} twin=learned", "ppo"),
        (f"{WIDE} backend=density", "ppo"),
        (f"{WIDE} env.kwargs.actions=unbounded", "ppo"),
        (f"{WIDE} optimizer=cmaes", "cmaes"),
        (f"{WIDE} env.kwargs.actions=amounts", "ppo"),
        (LISTED, "ppo"),
        (SMALL, "ppo"),
        ("env=pendulum budget.env_steps=30000", "sac"),
        ("env=pendulum budget.env_steps=100000", "ppo"),
        ("env=pendulum env.max_steps=100 budget.env_steps=30000", "ppo"),
    ],
)
def test_a_network_and_a_circuit_get_the_same_optimizer(line, optimizer):
    network, circuit = (composed(f"{line} policy={policy}") for policy in ("mlp", "vqc"))
    assert network["optimizer.name"] == circuit["optimizer.name"] == optimizer


@pytest.mark.slow
def test_they_get_the_same_on_every_shipped_env():
    for env in Composer().catalogue.options("env").keys() - {"gym"}:
        network, circuit = (composed(f"env={env} policy={policy}") for policy in ("mlp", "vqc"))
        assert network["optimizer.name"] == circuit["optimizer.name"], env


def test_the_facts_make_the_env_once_and_never_step_it():
    Wide.made = Wide.steps = 0
    assert Task(id=f"{__name__}:Wide").declared_space
    for_one_task = Wide.made
    composed(f"{WIDE} policy=vqc")
    assert (Wide.made, Wide.steps) == (2 * for_one_task, 0)


@pytest.mark.parametrize(
    ("line", "qubits"),
    [
        ("", None),
        ("policy.qubits=7 policy.layers=9", 7),
        ("policy.layers=9", 4),
        ("policy.entangler=cz_all", 4),
        ("policy.readout=[IIZZ,ZZII]", 4),
        ("backend=density backend.device=fake_manila", 4),
    ],
)
@pytest.mark.slow_after_first
def test_a_circuit_is_wide_only_where_that_runs(line, qubits):
    config = Composer().config(f"{WIDE} policy=vqc {line}".split())
    assert config["policy"]["qubits"] == qubits


def test_an_own_circuit_keeps_the_usual_values():
    own = "policy=vqc policy.circuit=examples.my_circuit:build"
    wide, usual = composed(f"{LISTED} env.kwargs.features=40 {own}"), composed(own)
    assert all(wide[key] == usual[key] for key in usual if key.startswith(("policy", "encoding")))


def test_a_key_of_another_optimizer_names_it():
    with pytest.raises(InputError, match=r"optimizer\.clip is not .* add optimizer=ppo"):
        Composer().config(f"{WIDE} policy=mlp optimizer.clip=0.1".split())


@pytest.mark.parametrize(
    "line", [SMALL, f"{WIDE} optimizer.iterations=5", f"{WIDE} budget.seconds=9", "env=lunarlander"]
)
def test_a_default_budget_is_only_for_an_env_of_real_size_without_a_limit(line):
    config = composed(f"{line} policy=mlp")
    assert config["budget.env_steps"] is None and "budget.cutoff" not in config


def test_iterations_in_a_users_file_are_not_replaced_by_the_default_budget():
    Path("mine/env").mkdir(parents=True)
    text = {"defaults": ["gym"], "id": f"{__name__}:Wide", "tuned": {"ppo": {"iterations": 5}}}
    Path("mine/env/wide.yaml").write_text(yaml.dump(text | {"env": {"id": text.pop("id")}}))
    config = composed("env=wide policy=mlp optimizer=ppo", Path("mine"))
    assert (config["optimizer.iterations"], config["budget.env_steps"]) == (5, None)


def test_the_reasons_do_not_tell_equal_settings_apart():
    line = f"{WIDE} policy=mlp budget.env_steps=9000 logger=none".split()
    chosen, typed = Composer().config(line), Composer().config([*line, "optimizer=sac"])
    assert "optimizer" in chosen["why_chosen"] and "optimizer" not in typed["why_chosen"]
    assert comparable(chosen) == comparable(typed)


def test_init_keeps_the_encoding_of_a_run_that_lacks_a_newer_key(train):
    old = train(*f"{LISTED} policy=mlp encoding.keep_binary=false optimizer.iterations=0".split())
    del old.config["encoding"]["keep_binary"]
    (old.path / "config.yaml").write_text(yaml.dump(old.config))
    config = Composer().config([f"init={old.path}", f"env.id={__name__}:Wide"])
    assert not config["encoding"].get("keep_binary")


def command_to_go_on(output):
    (line,) = (line for line in output.splitlines() if line.startswith("Go on:"))
    return shlex.split(line)[3:]


@pytest.mark.slow
def test_a_cutoff_changes_nothing_until_it_ends_a_run_which_then_goes_on(train, cli, monkeypatch):
    line = f"{LISTED} policy=mlp budget.env_steps=900 optimizer.epochs=1 optimizer.minibatches=1"
    line = line.split()
    whole, unbound = train(*line), train(*line, "budget.cutoff=1000")
    assert np.array_equal(whole.policy.weights, unbound.policy.weights)
    assert "Go on" not in whole.summary()
    assert command_to_go_on(unbound.summary())[-1] == "budget.env_steps=1800"

    def take(meter, steps, path, take=cost.TrainingMeter.take):
        take(meter, steps, path)
        if meter.steps > 400:
            meter.cost.seconds, meter.deadline = 1000, 0

    with monkeypatch.context() as slow:
        slow.setattr(cost.TrainingMeter, "take", take)
        cut = train(*line, "budget.cutoff=1000")
    assert cut.result["stopped_by"] == "budget.cutoff" and cut.result["cost"]["env_steps"] < 900
    assert "budget.cutoff ended some runs" in cli("report", whole.path, cut.path).out
    output = cli(*command_to_go_on(cut.summary())).out
    assert qexp.load(cut.path).result["cost"]["env_steps"] == 900
    cli(*command_to_go_on(output))
    assert qexp.load(cut.path).config["budget"] == {"env_steps": 1800}


def test_the_summary_says_what_was_chosen(cli):
    line = f"{WIDE} policy=mlp budget.env_steps=300 evaluation.episodes=2 logger=none"
    output = cli(*line.split(), "evaluation.pictures=false").out
    assert "Chosen:  optimizer=sac, since" in output and "twin=learned" not in output
