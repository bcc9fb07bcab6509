"""Playing many candidates on the same episodes, in the fastest way that is faithful."""

import functools
import os
import signal
from dataclasses import dataclass
from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cores import cores, share_of_cores
from qexp.core.processes import exit_with_parent
from qexp.envs.task import Task
from qexp.evaluation import tables
from qexp.evaluation.episodes import Arena
from qexp.evaluation.lanes import play_in_twin
from qexp.policies.base import Candidates
from qexp.policies.rule_candidates import ClosedForms

# Until this many steps have been played, starting other processes costs more than it saves.
STEPS_BEFORE_WORKERS = 50_000


@dataclass(frozen=True)
class Outcome:
    #: [candidate, episode]
    returns: Array
    #: How much of the observation space each candidate got to see.
    reach: Array
    steps: int


class Simulator:
    def __init__(self, task: Task, noisy: bool, only_gymnasium: bool = False) -> None:
        self.task, self.noisy = task, noisy
        self._compiled = not (noisy or only_gymnasium)
        self._arena = Arena(task.spec, task.space)
        self._gymnasium_steps = 0

    def play(self, candidates: Candidates, seeds: Array) -> Outcome:
        task = self.task
        if self._compiled and task.model is not None:
            actions = candidates.decide(task.model.features)
            return Outcome(*tables.sampled_returns(task.model, actions, seeds))
        if self._compiled and task.twin is not None and isinstance(candidates, ClosedForms):
            starts = task.twin.starts(tables.uniforms_from(seeds, len(task.twin.opening)))
            returns, spans, steps = play_in_twin(
                task.twin, candidates.diagrams, starts, task.step_limit, len(task.space.features)
            )
            return Outcome(returns, spans @ (1 / np.ptp(task.space.usual, axis=1)), steps)
        outcome = self._in_gymnasium(candidates, seeds)
        self._gymnasium_steps += outcome.steps
        return outcome

    def _in_gymnasium(self, candidates: Candidates, seeds: Array) -> Outcome:
        each = [candidates.take(np.array([index])) for index in range(len(candidates))]
        # A noisy backend draws from one generator and keeps one account, so it stays here.
        if (
            self.noisy
            or min(cores(), len(each)) == 1
            or self._gymnasium_steps < STEPS_BEFORE_WORKERS
        ):
            return _joined([_play(self._arena, one, seeds) for one in each])
        from joblib.externals import loky

        workers = loky.get_reusable_executor(
            cores(), initializer=_start_worker, initargs=(os.getpid(),), env=share_of_cores(cores())
        )
        job = functools.partial(_play_in_worker, self.task.spec, self.task.space, seeds)
        return _joined(list(workers.map(job, each, chunksize=1 + len(each) // (4 * cores()))))


def _joined(parts: list[Outcome]) -> Outcome:
    returns, reach = zip(*((part.returns, part.reach) for part in parts), strict=True)
    return Outcome(np.concatenate(returns), np.concatenate(reach), sum(p.steps for p in parts))


def _play(arena: Arena, candidate: Candidates, seeds: Array) -> Outcome:
    played = arena.play(lambda features: candidate.decide(features)[0], seeds, record=True)
    if arena.space.discrete:
        reach = float(len(np.unique(played.visited, axis=0)))
    else:
        reach = float(
            np.ptp(played.visited, axis=0) @ (1 / np.ptp(arena.space.usual, axis=1).clip(1e-9))
        )
    return Outcome(played.returns[None], np.array([reach]), played.steps)


def _start_worker(parent: int) -> None:
    # Ctrl-C reaches the whole process group, and the parent needs its workers to stop cleanly.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    exit_with_parent(parent)


_worker_arena: dict[str, Arena] = {}


def _play_in_worker(spec: Any, space: Any, seeds: Array, candidate: Candidates) -> Outcome:
    key = repr((spec.id, spec.kwargs, spec.max_episode_steps, space))
    if key not in _worker_arena:
        _worker_arena.clear()
        _worker_arena[key] = Arena(spec, space)
    return _play(_worker_arena[key], candidate, seeds)
