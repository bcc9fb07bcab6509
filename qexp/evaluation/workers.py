"""Candidates playing in Gymnasium in other processes, since Python steps one env at a time."""

import functools
import os
import signal
import sys
import uuid
import warnings
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cores import cores, share_of_cores
from qexp.core.cost import Meter
from qexp.core.notices import QexpWarning
from qexp.core.processes import exit_with_parent
from qexp.envs.batch import BatchEnv
from qexp.envs.copies import Copies
from qexp.envs.recipe import Recipe
from qexp.envs.space import Space
from qexp.evaluation.candidates import Candidates
from qexp.evaluation.episodes import Played, play

# A few candidates' episodes are shared out until each core has about this many jobs.
JOBS_PER_CORE = 2


def play_one(batch: BatchEnv, candidate: Candidates, seeds: Array) -> Played:
    """Of what was visited, only the distinct states or the corners are kept."""
    played = play(
        batch, lambda features: candidate.decide(features)[0], seeds, True, candidate.preferences
    )
    seen = played.visited
    if batch.space.discrete:
        seen = np.unique(seen, axis=0)
    elif len(seen):
        seen = np.array([seen.min(axis=0), seen.max(axis=0)])
    return Played(played.returns, played.steps, seen)


@dataclass(frozen=True)
class Workers:
    """One process per core, each with its own copies of the env."""

    recipe: Recipe
    space: Space
    width: int
    #: Lets a process tell whether the copies that it holds are of this env.
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def play(self, each: list[Candidates], seeds: Array, meter: Meter) -> list[Played]:
        from joblib.externals import loky

        shares = min(len(seeds), -(-JOBS_PER_CORE * cores() // len(each)))
        jobs = list(product(each, np.array_split(seeds, shares)))
        origin = os.getpid(), list(sys.path)
        pool = loky.get_reusable_executor(
            cores(), initializer=_start, initargs=origin, env=share_of_cores(cores())
        )
        work = functools.partial(_work, self, meter.deadline)
        try:
            parts = list(pool.map(work, jobs, chunksize=1 + len(jobs) // (8 * cores())))
        except KeyboardInterrupt:
            pool.shutdown(kill_workers=True)
            raise
        meter.take(sum(part.steps for part in parts), Copies.path)
        return [_joined(parts[first : first + shares]) for first in range(0, len(parts), shares)]


def _joined(parts: list[Played]) -> Played:
    returns = np.concatenate([part.returns for part in parts])
    visited = np.concatenate([part.visited for part in parts])
    return Played(returns, sum(part.steps for part in parts), visited)


def _start(parent: int, import_path: list[str]) -> None:
    sys.path[:] = import_path
    warnings.simplefilter("ignore", QexpWarning)
    # Ctrl-C reaches the whole process group, and the parent needs its workers to stop cleanly.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    exit_with_parent(parent)


_held: dict[str, Copies] = {}


def _work(workers: Workers, deadline: float, job: tuple[Candidates, Array]) -> Played:
    if workers.key not in _held:
        _held.clear()
        _held[workers.key] = Copies(workers.recipe.make, workers.space, Meter(), workers.width)
    copies = _held[workers.key]
    copies.meter.deadline = deadline
    return play_one(copies, *job)
