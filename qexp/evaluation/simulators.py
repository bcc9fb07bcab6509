"""Playing many candidates on the same episodes, in the fastest way that is faithful."""

import functools
import os
import signal
from dataclasses import dataclass
from itertools import product

import numpy as np
from gymnasium.envs.registration import EnvSpec

from qexp.core.arrays import Array
from qexp.core.cores import cores, share_of_cores
from qexp.core.processes import exit_with_parent
from qexp.envs.space import Space
from qexp.envs.task import Task
from qexp.evaluation import tables
from qexp.evaluation.episodes import Arena, Played
from qexp.evaluation.lanes import play_in_twin
from qexp.policies.base import Candidates
from qexp.policies.rule_candidates import ClosedForms

# Until this many steps have been played, starting other processes costs more than it saves.
STEPS_BEFORE_WORKERS = 50_000
# A few candidates' episodes are shared out until each core has about this many jobs.
JOBS_PER_CORE = 2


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
        # So does a lone policy, which would carry its backend along.
        stays = self.noisy or (len(each) == 1 and not isinstance(candidates, ClosedForms))
        if stays or cores() == 1 or self._gymnasium_steps < STEPS_BEFORE_WORKERS:
            shares, played = 1, [_play(self._arena, one, seeds) for one in each]
        else:
            shares = min(len(seeds), -(-JOBS_PER_CORE * cores() // len(each)))
            played = self._in_workers(list(product(each, np.array_split(seeds, shares))))
        reach = [
            _reach(self.task.space, np.concatenate([p.visited for p in played[at : at + shares]]))
            for at in range(0, len(played), shares)
        ]
        returns = np.concatenate([part.returns for part in played]).reshape(len(each), -1)
        return Outcome(returns, np.array(reach), sum(part.steps for part in played))

    def _in_workers(self, jobs: list[tuple[Candidates, Array]]) -> list[Played]:
        from joblib.externals import loky

        workers = loky.get_reusable_executor(
            cores(), initializer=_start_worker, initargs=(os.getpid(),), env=share_of_cores(cores())
        )
        play = functools.partial(_play_in_worker, self.task.spec, self.task.space)
        return list(workers.map(play, jobs, chunksize=1 + len(jobs) // (8 * cores())))


def _play(arena: Arena, candidate: Candidates, seeds: Array) -> Played:
    """Of what was visited, only what `_reach` needs is kept."""
    played = arena.play(lambda features: candidate.decide(features)[0], seeds, record=True)
    seen = played.visited
    kept = np.unique(seen, axis=0) if arena.space.discrete else np.array([seen.min(0), seen.max(0)])
    return Played(played.returns, played.steps, kept)


def _reach(space: Space, visited: Array) -> float:
    if space.discrete:
        return len(np.unique(visited, axis=0))
    return float(np.ptp(visited, axis=0) @ (1 / np.ptp(space.usual, axis=1).clip(1e-9)))


def _start_worker(parent: int) -> None:
    # Ctrl-C reaches the whole process group, and the parent needs its workers to stop cleanly.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    exit_with_parent(parent)


_worker_arena: dict[str, Arena] = {}


def _play_in_worker(spec: EnvSpec, space: Space, job: tuple[Candidates, Array]) -> Played:
    key = repr((spec.id, spec.kwargs, spec.max_episode_steps, space))
    if key not in _worker_arena:
        _worker_arena.clear()
        _worker_arena[key] = Arena(spec, space)
    return _play(_worker_arena[key], *job)
