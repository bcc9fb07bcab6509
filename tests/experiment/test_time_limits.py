"""Budgets of seconds and signals, on a clock that only work moves."""

import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from qexp.circuits import blocks, kernels, simulator
from qexp.core import processes
from qexp.core.deadline import OutOfTime, Pace, time_limit
from qexp.envs.playing.batch import BatchEnv
from qexp.optimizers.selector import Selector
from qexp.rules.sharp import examples, learning
from tests.experiment.test_cost import METHODS
from tests.own_envs import COUNTED
from tests.test_extend import LAB

BUDGET = "budget.seconds=5", "evaluation.episodes=1000", "optimizer.early_stop=false"
#: The budget, a second to wind up, the test's five seconds, and a last point of the curve.
WHOLE_RUN = 14


class Clock:
    def __init__(self, monkeypatch):
        self.seconds, self.longest, self._patch = 0.0, 0.0, monkeypatch
        began = time.time()
        monkeypatch.setattr(time, "time", lambda: began + self.seconds)
        monkeypatch.setattr(time, "perf_counter", lambda: self.seconds)

    def charge(self, owner, name, price):
        work = getattr(owner, name)

        def timed(*arguments, **options):
            seconds = price(*arguments, **options)
            self.seconds, self.longest = self.seconds + seconds, max(self.longest, seconds)
            return work(*arguments, **options)

        self._patch.setattr(owner, name, timed)


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.mark.parametrize("optimizer", ["ppo", "cmaes", "reinforce", "ddqn"])
@pytest.mark.slow_after_first
def test_a_slow_circuit_keeps_to_the_budget(train, clock, monkeypatch, optimizer):
    # Nine qubits stand for sixteen.
    monkeypatch.setattr(simulator, "MAX_COMPILED_WORK", 1)
    for name in ("WORK_PER_PART", "WORK_PER_ROUND", "MOST_PARTS"):
        monkeypatch.setattr(blocks, name, 1)
    for kernel in ("evaluate", "differentiate"):
        clock.charge(kernels, kernel, lambda *given: 0.08 * np.ptp(given[-2:]))
    circuit = "policy=vqc", "policy.qubits=9", "policy.layers=1", "env.max_steps=30"
    result = train(*circuit, f"optimizer={optimizer}", *BUDGET).result
    assert result["stopped_by"] == "budget.seconds" and result["train"]["seconds"] < 8
    # A call has at most two blocks, since parts are even in number.
    assert clock.seconds < WHOLE_RUN and clock.longest < 0.2
    assert result["test"]["episodes"] < 1000 and "qexp evaluate" in str(result["warnings"])


@pytest.mark.slow
def test_noisy_circuits_keep_to_the_budget(train, clock):
    from qiskit_aer import AerSimulator

    def price(_, circuits, parameter_binds=None, **options):
        return 0.02 * len(next(iter(parameter_binds[0].values())) if parameter_binds else circuits)

    clock.charge(AerSimulator, "run", price)
    circuit = "policy=vqc", "policy.qubits=2", "policy.layers=1", "env.max_steps=10"
    result = train(*circuit, "backend=aer_noisy", *BUDGET).result
    assert result["stopped_by"] == "budget.seconds" and clock.seconds < WHOLE_RUN + clock.longest
    assert "too small for optimizer=ppo" in str(result["warnings"])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow_after_first
def test_every_method_keeps_to_the_budget_in_a_slow_env(train, clock, method):
    clock.charge(BatchEnv, "step", lambda _, actions, slots: 0.002 * len(slots))
    line = "env=grid_4x3", COUNTED, "env.max_steps=20", *METHODS[method].split(), *BUDGET[:2]
    result = train(*line, config_dir=LAB).result
    assert clock.seconds < WHOLE_RUN + 1 and result["cost"]["updates"] > 0


@pytest.mark.parametrize("price", [0.05, 2])
@pytest.mark.slow_after_first
def test_a_fit_to_a_table_is_cut_short_and_kept(train, clock, price):
    cells = np.random.default_rng(0).normal(size=(300, 6)).round(2)
    rows = [",".join([*map(str, row), "yes" if row[0] > 0 else "no"]) for row in cells]
    Path("wide.csv").write_text("\n".join(["a,b,c,d,e,f,label", *rows]))
    clock.charge(examples.Tests, "best", lambda *_: price)
    clock.charge(learning._Examples, "ranked", lambda *_: 0.1)
    line = "env=csv", "env.path=wide.csv", "budget.seconds=5", "optimizer.iterations=2"
    result = train(*line).result
    # A whole fit ranks 360 times.
    assert clock.seconds < 6 + 7 * price and result["test"]["mean"] > 0.9


def test_work_is_cut_into_short_pieces_until_time_is_up(clock):
    pieces = []
    with pytest.raises(OutOfTime), time_limit(2):
        for first, end in Pace().pieces(1000, work_each=7, least=2):
            pieces.append(end - first)
            clock.seconds += (end - first) / 16
    assert pieces == [2, 8, 8, 8, 8]


def test_ctrl_c_is_heard_without_posix_calls(monkeypatch):
    monkeypatch.delattr(signal, "pthread_kill", raising=False)
    monkeypatch.setattr(processes, "GRACE_SECONDS", 0.2)
    stop = processes.StopRequest()
    with pytest.raises(KeyboardInterrupt), stop.listening():
        signal.raise_signal(signal.SIGINT)
        held_back = stop.received
        for _ in range(1000):
            threading.Event().wait(0.01)
    assert held_back == signal.SIGINT and stop.error().exit_status == 130


def test_a_search_whose_time_runs_out_on_entering_a_stage_ends_with_its_best_policy(
    train, clock, monkeypatch
):
    begin_task, begun = Selector.begin_task, []

    def begin_too_late(selector, *arguments):
        begun.append(selector.best)
        clock.seconds += 100 if len(begun) == 2 else 0
        begin_task(selector, *arguments)

    monkeypatch.setattr(Selector, "begin_task", begin_too_late)
    limits = "budget.seconds=50", "optimizer.iterations=20"
    run = train("env=grid_4x3", "curriculum=penalties", *limits)
    assert begun[1].parameters is not None
    assert (run.result["status"], run.result["stopped_by"]) == ("finished", "budget.seconds")
    assert run.metrics[-1]["stage"] == 1
    first, *_, before, last = (row["validation/mean"] for row in run.metrics)
    assert first < before == last
