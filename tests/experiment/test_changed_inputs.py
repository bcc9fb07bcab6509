"""A stored run is reused, or pooled with others, only if its inputs are the same."""

import argparse
import datetime
import itertools
import json
import logging
import os
import sys
import threading
import time
import types
import uuid
from pathlib import Path

import gymnasium
import numpy as np
import pandas
import pytest
from qiskit_aer.noise import NoiseModel, depolarizing_error

import qexp
from qexp.api.words import words_of
from qexp.core.given import given
from tests.api.test_given import ring
from tests.conftest import QUICK
from tests.own_policies import Bits

SHORT = [*QUICK, "optimizer.iterations=1", "optimizer.population=4"]
SHORT += ["optimizer.validation_episodes=3"]


class Walk(gymnasium.Env):
    """Thirty steps, of which only the last is paid. A short trial never gets there."""

    observation_space, action_space = (
        gymnasium.spaces.Box(0, 30, (1,)),
        gymnasium.spaces.Discrete(2),
    )

    def __init__(self, prize=1):
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.place += 1
        over = self.place == 30
        return np.float32([self.place]), self.pay(action) if over else 0, over, False, {}

    def pay(self, action):
        return self.prize[action] if isinstance(self.prize, dict) else self.prize


def walk_that_pays(pay):
    return type("Walk", (Walk,), {"pay": pay})


def many(*words, seeds=(0,), **own):
    return qexp.multirun([*SHORT, *words, "hydra.sweep.dir=all"], {"seed": seeds}, **own)


def stored_files():
    return {path: path.read_bytes() for path in Path("all").rglob("result.json")}


def held_field():
    args = argparse.Namespace()
    return lambda: Walk(args.prize), lambda prize: setattr(args, "prize", prize)


def field_read_in_step():
    args = argparse.Namespace()
    return walk_that_pays(lambda *_: args.prize), lambda prize: setattr(args, "prize", prize)


def file_read_once():
    return lambda: Walk(int(Path("n").read_text())), lambda n: Path("n").write_text(str(n))


def file_read_in_step():
    """Only playing the test's episodes again can show this one."""
    kind = walk_that_pays(lambda *_: int(Path("n").read_text()))
    return kind, lambda n: Path("n").write_text(str(n))


def cell_of_a_frame():
    frame = pandas.DataFrame({"prize": [0]})
    return walk_that_pays(lambda *_: frame.prize[0]), lambda n: frame.update({"prize": [n]})


def slow(*cases):
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


@pytest.mark.parametrize(
    "case",
    [field_read_in_step, file_read_in_step, *slow(held_field, file_read_once, cell_of_a_frame)],
)
def test_a_multirun_keeps_its_runs_until_the_env_changes(case):
    env, set_prize = case()
    set_prize(1)
    many(env=env)
    before = stored_files()
    assert many(env=env).table["IQM"][0] == 1
    set_prize(100)
    with pytest.raises(qexp.InputError, match=r"inputs have changed.*hydra\.sweep\.dir"):
        many(env=env)
    assert stored_files() == before


@pytest.mark.slow
def test_a_result_without_digests_or_first_returns_is_held_to_its_mean():
    env, set_prize = file_read_in_step()
    set_prize(1), many(env=env)
    for path in stored_files():
        result = json.loads(path.read_text())
        del result["env_digests"], result["test"]["first_returns"]
        path.write_text(json.dumps(result))
    many(env=env), set_prize(2)
    with pytest.raises(qexp.InputError, match="other returns"):
        many(env=env)


def test_seeds_pool_whatever_else_the_env_keeps_and_another_prize_does_not(train):
    args, made, log = argparse.Namespace(wins=0), itertools.count(), []

    class Busy(Walk):
        resets = 0

        def __init__(self):
            self.args, self.settings, self.number = args, {"seed": args.seed}, next(made)
            self.name, self.rng, self.pid = uuid.uuid4().hex, np.random.default_rng(), os.getpid()
            self.began, self.day = int(time.time()), f"{datetime.datetime.now():%Y%m%d_%H%M%S}"
            self.lock, self.logger = threading.Lock(), logging.getLogger(f"walk{args.seed}")

        def pay(self, action):
            with self.lock:
                self.logger.debug((self.name, self.number, self.pid, self.began, self.day))
                log.append((self.rng.random(), self.settings))
                Busy.resets += 1
                self.args.wins += 1
            return self.args.prize

    for args.seed, args.prize in enumerate([1, 1, 100, 100]):
        qexp.run([*SHORT, f"seed={args.seed}", f"hydra.run.dir=all/{args.seed}"], env=Busy)
    table = qexp.table("all")
    assert sorted(table.groupby("setting").test_mean.apply(list)) == [[1, 1], [100, 100]]


def module(name, text):
    Path(f"{name}.py").write_text(text)
    sys.modules[name] = made = types.ModuleType(name)
    made.__file__, made.__spec__ = (
        str(Path(f"{name}.py").absolute()),
        sys.modules[__name__].__spec__,
    )
    exec(text, vars(made))


@pytest.mark.slow
def test_a_module_may_gain_a_comment_but_no_other_reward():
    text = f"from {__name__} import Walk\nclass Room(Walk):\n    def pay(self, _): return 1\n"
    words = "env=gym", "env.id=edited_room:Room"
    module("edited_room", text), many(*words)
    module("edited_room", f"# A comment.\n{text}")
    assert len(many(*words, seeds=[0, 1]).table) == 1
    module("edited_room", text.replace("return 1", "return 2"))
    with pytest.raises(qexp.InputError, match="code was edited"):
        many(*words)


def noise(rate):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(rate, 2), ["cx"])
    return model


def a_table(version):
    Path("t.csv").write_text("a,y\n" + "".join(f"{a},{a // version % 2}\n" for a in range(60)))
    return "env=csv", "env.path=t.csv"


def a_noise_function(version):
    module("edited_noise", f"from {__name__} import noise\nmodel = lambda: noise({version / 100})")
    return "env.max_steps=5", "backend=density", "backend.noise_model=edited_noise:model"


def a_circuit_file(version):
    head = 'OPENQASM 3; include "stdgates.inc"; input float x0; input float w; qubit[2] q;'
    Path("c.qasm").write_text(f"{head} ry({version} * x0 + w) q[0];")
    return "env=gym", f"env.id={__name__}:Walk", "policy=vqc", "policy.circuit=c.qasm"


@pytest.mark.slow
def test_an_edited_circuit_file_counts_and_one_stored_by_its_gates_alone_is_kept():
    words = [*QUICK, *a_circuit_file(1), "optimizer.iterations=0", "hydra.sweep.dir=all"]
    qexp.multirun(words)
    config = Path("all/0/config.yaml")
    config.write_text(config.read_text().replace("as_written: true", "as_written: false"))
    assert len(qexp.multirun(words, {"seed": [0, 1]}).table) == 1
    a_circuit_file(2)
    with pytest.raises(qexp.InputError, match="the circuit was edited"):
        qexp.multirun(words)


def a_run(version):
    Path("first").exists() and Path("first").rename(f"moved_{version}")
    qexp.run([*SHORT, f"seed={version}", "hydra.run.dir=first"])


def an_init(version):
    a_run(version)
    return ("init=first",)


@pytest.mark.slow
@pytest.mark.parametrize("write", [a_table, a_noise_function, an_init])
def test_other_inputs_count_too(write):
    words = write(1)
    many(*words), many(*words), write(2)
    with pytest.raises(qexp.InputError, match="inputs have changed"):
        many(*words)


@pytest.mark.slow
def test_a_teacher_counts_too():
    words = [*QUICK, "policy=tree", "optimizer.teacher=first", "optimizer.samples=50"]
    words += ["optimizer.iterations=1", "hydra.sweep.dir=all"]
    a_run(1), qexp.multirun(words), qexp.multirun(words), a_run(2)
    with pytest.raises(qexp.InputError, match="the teacher was edited"):
        qexp.multirun(words)


@pytest.mark.slow
def test_a_stored_evaluation_is_repeated_once_its_own_input_has_changed(capsys):
    Path("experiment").mkdir()
    Path("experiment/own.yaml").write_text(
        "# @package _global_\nexperiment: {evaluations: ['env.id=edited_test:Room']}"
    )
    for prize in (5, 5, 7):
        module("edited_test", f"from {__name__} import Walk\nRoom = lambda: Walk({prize})")
        many("experiment=own", "env=gym", f"env.id={__name__}:Walk", config_dir=".")
        assert f"Room: {prize}\n" in capsys.readouterr().out


def sweep(*words, env):
    Path("s.yaml").write_text("space: {optimizer.elite_copies: {type: int, low: 1, high: 2}}")
    small = "sweep.trials=2", "sweep.seeds=1", "sweep.confirm_seeds=1"
    return qexp.sweep([*SHORT, "sweep=s.yaml", *small, *words], env=env)


@pytest.mark.slow
def test_a_sweep_goes_on_with_the_same_env_and_starts_anew_with_another():
    env, set_prize = held_field()
    found = [set_prize(prize) or sweep(env=env) for prize in (1, 100, 1, 100)]
    assert found[0].path == found[2].path != found[1].path == found[3].path
    assert [each.fresh_seeds["tuned"]["test"] for each in found] == [[1], [100]] * 2
    with pytest.raises(qexp.InputError, match=r"have changed.*sweep\.dir"):
        sweep(f"sweep.dir={found[0].path}", env=env)


@pytest.mark.slow
def test_a_sweep_plays_its_best_trial_again():
    env, set_prize = file_read_in_step()
    set_prize(1), sweep(env=env), sweep(env=env), set_prize(2)
    with pytest.raises(qexp.InputError, match=r"trials.*other returns"):
        sweep(env=env)


def test_whole_numbers_stay_keys_through_a_resume():
    keys = {"logger": "none", "evaluation.pictures": False}
    keys |= {"env.kwargs": {"prize": {0: 5, np.int64(1): 5}}, "evaluation.episodes": 3}
    keys |= {"optimizer": {"iterations": 0, "population": 4, "validation_episodes": 3}}
    run = qexp.run(keys, env=Walk).resume({"optimizer.iterations": 1})
    assert run.config["env"]["kwargs"] == {"prize": {0: 5, 1: 5}}
    assert run.result["test"]["mean"] == 5 and "earlier_digests" not in run.result
    assert run.evaluate({"env.kwargs.prize": {0: 7, 1: 7}})["test"]["mean"] == 7


@pytest.mark.parametrize("value", [{(0, 1): 5}, {0: 5, "1": 5}, [{"0": 5}]])
def test_keys_that_an_override_would_change_are_refused(value):
    with pytest.raises(qexp.InputError, match="cannot express"):
        words_of({"env.kwargs.prize": value})


def test_an_object_is_named_by_its_content_and_kept_as_it_was():
    first, same, other = (words_of({"backend.noise_model": noise(p)})[0] for p in (0.1, 0.1, 0.2))
    assert first == same != other
    frame = pandas.DataFrame({"a": [1, "1"]})
    (word,) = words_of({"env.path": frame})
    frame.loc[0, "a"] = "1"
    assert [word] != words_of({"env.path": frame})
    assert given("table", word.split("'")[1])[1].a.tolist() == [1, "1"]


def test_a_key_with_no_effect_cannot_be_varied_and_its_warning_is_stored(train):
    grover = [*QUICK, "env=grid_4x3", "optimizer.iterations=1", "hydra.sweep.dir=all"]
    with pytest.raises(qexp.InputError, match=r"differ in optimizer\.epsilon would be equal"):
        qexp.multirun([*grover, "policy=grover", "optimizer.epsilon=0.1,0.9"])
    assert not Path("all").exists()
    with pytest.warns(UserWarning, match="no effect"):
        qexp.multirun([*grover, "policy=grover", "optimizer.epsilon=0.1"])
        alone = train(*grover[:-1], "policy=grover", "optimizer.epsilon=0.1")
    for run in (*qexp.find("all"), alone):
        assert any("epsilon has no effect" in note for note in run.result["warnings"])


@pytest.mark.slow
def test_a_key_with_no_effect_is_not_searched():
    span = "{type: float, low: 0.1, high: 0.2}"
    Path("s.yaml").write_text(f"space: {{optimizer.epsilon: {span}, optimizer.rate: {span}}}")
    with pytest.raises(qexp.InputError, match=r"optimizer\.epsilon has no effect"):
        qexp.sweep(["sweep=s.yaml", "env=grid_4x3", "policy=grover"])


@pytest.mark.slow
def test_a_shipped_sweep_does_without_the_keys_that_an_own_circuit_ignores():
    words = [*QUICK, "sweep=vqc", "sweep.trials=1", "sweep.seeds=1", "sweep.confirm_seeds=0"]
    words += ["optimizer.iterations=0", "sweep.dir=study"]
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"policy\.qubits has no effect.*not searched"):
            trials = qexp.sweep(words, circuit=ring).trials
        assert len(trials) == 1 and "policy.qubits" not in trials


class Continued(Bits):
    def genome(self):
        return np.uint8(np.arange(8) < self.feature)


@pytest.mark.slow
def test_a_run_of_an_own_policy_is_a_teacher_and_an_origin(train):
    Path("lab/policy").mkdir(parents=True)
    Path("lab/policy/own.yaml").write_text(f"_target_: {__name__}.Continued\n")
    first = train(*SHORT, "policy=own", "encoding=raw", "optimizer=chc", config_dir="lab")
    taught = "policy=tree", f"optimizer.teacher={first.path}", "optimizer.samples=50"
    assert train(*taught, config_dir="lab").result["teacher"]["sha256"]
    assert train(*SHORT, f"init={first.path}", config_dir="lab").result["init"]["sha256"]
    with pytest.raises(qexp.InputError, match=r"no option here names.*--config-dir"):
        train(*taught)
