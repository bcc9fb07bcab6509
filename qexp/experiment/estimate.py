"""What a run or a test would take on a device, from dry runs that send nothing.

The method itself is run, on a backend that only counts. Where episodes vary in length, it is also
run on episodes that all end at once, and on ones that all last as long as they can.
"""

import functools
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from qexp.backends.devices.dry_run import DryRun
from qexp.core.arrays import Array, Data
from qexp.core.cost import Meter
from qexp.core.notices import QexpWarning, gathering
from qexp.core.seeds import Stream
from qexp.envs.playing.batch import BatchEnv
from qexp.envs.playing.copies import Copies
from qexp.envs.playing.dry_run import EpisodeSample, RecordingBatch, ScriptedBatch
from qexp.envs.playing.env_factory import global_generators_kept
from qexp.envs.playing.probing import PROBE_STEPS, random_play
from qexp.envs.task import Task
from qexp.evaluation.objective import fastest_batch
from qexp.experiment.parts import Parts
from qexp.experiment.retest import rejoined
from qexp.experiment.scoring import play_test
from qexp.experiment.training import prepare
from qexp.policies.base import Policy
from qexp.runs.stored import StoredRun

COUNTS = ("jobs", "circuits", "shots", "anneal_reads", "device_seconds")
#: A dry run of training makes about so many calls of the backend. The rest is extrapolated.
MOST_CALLS = 10_000
#: A dry run of a test plays at most so many episodes.
EPISODES = 2000
#: Short dry runs are repeated with other shots, up to so many times.
REPEATS = 6
#: The shares by which the range is widened, without extrapolation and with it.
MARGIN, WIDE_MARGIN = 0.04, 0.25

#: Wraps each batch env of a dry run, to record its episodes or to script them.
Hook = Callable[[Task, BatchEnv], BatchEnv]


@dataclass
class _Outcome:
    """What one dry run counted, and on which task and backend."""

    task: Task
    backend: DryRun
    #: A number for each of `COUNTS`.
    counts: Array
    #: The counts if the method stops early as soon as it can, where it may.
    soonest: Array | None = None
    #: Whether all of the work was run, so that nothing is extrapolated.
    whole: bool = True
    stopped_early: bool = False


def estimate_training(config: Data) -> Data:
    """Estimate a whole run, with its test.

    Args:
        config: The run's config, with a backend that is a `DryRun`.

    Returns:
        A range for each of `COUNTS`, their `expected` values, and the size of the circuits.
    """
    return _estimate(functools.partial(_training, config))


def estimate_test(run: StoredRun, config: Data, trust: bool) -> Data:
    """Estimate a test of a stored policy.

    Args:
        run: The stored run.
        config: The test's config, with a backend that is a `DryRun`.
        trust: Whether the run may import a user's code.

    Returns:
        The keys that `estimate_training` gives.
    """

    def dry_run_of(hook: Hook, draw: int, early_stop: bool, folder: Path) -> _Outcome:
        own = StoredRun(run.path, trust)
        task = rejoined(own, config, folder)
        return _with_test(task, _reseeded(own.policy, draw), own.policy, hook, config)

    return _estimate(dry_run_of)


def _reseeded(policy: Policy, draw: int) -> DryRun:
    """Return the policy's backend, with other shots for each `draw` after the first."""
    if draw:
        policy.backend.rng.bit_generator.state = np.random.default_rng(draw).bit_generator.state
    return cast(DryRun, policy.backend)


def _training(config: Data, hook: Hook, draw: int, early_stop: bool, folder: Path) -> _Outcome:
    """Do one dry run of the training and its test."""
    parts = Parts(config, folder, trust=True)
    for task in parts.tasks:
        task.dry_run_hook = hook
    loop = prepare(parts, None)[0].loop
    backend, schedule = _reseeded(parts.policy, draw), loop.schedule
    may_stop = parts.optimizer.stops_early and parts.task.reward_threshold is not None
    if not early_stop:
        parts.keep_going()
    first, began, share = None, 0.0, 1.0
    for row in loop.run():
        if row:
            continue
        if first is None:
            first, began = _counts(backend), schedule.now
        elif backend.calls + parts.cost.updates > MOST_CALLS and schedule.now > began:
            share = (schedule.now - began) / (schedule.total - began)
            break
    # These are the counts that grow with the iterations.
    iterating = 0 if first is None else _counts(backend) - first
    stopped_early = loop.stopped_by == "early_stop"
    loop.finish()
    backend.restore({})
    outcome = _with_test(parts.task, backend, parts.policy, hook, config)
    outcome.whole &= share == 1
    outcome.stopped_early = stopped_early
    if may_stop:
        outcome.soonest = outcome.counts - iterating
    outcome.counts += iterating * (1 / share - 1)
    return outcome


def _counts(backend: DryRun) -> Array:
    return np.array([backend.counts()[key] for key in COUNTS], float)


def _with_test(task: Task, backend: DryRun, policy: Policy, hook: Hook, config: Data) -> _Outcome:
    """Do a dry run of the test, and add the whole test's counts to the backend's so far."""
    before = _counts(backend)
    seeds = task.episode_seeds(config["seed"], Stream.TEST, config["evaluation"]["episodes"])
    play_test(hook(task, task.copies(Meter())), task, policy, seeds[:EPISODES])
    times = max(1, len(seeds) / EPISODES)
    return _Outcome(task, backend, before + (_counts(backend) - before) * times, whole=times == 1)


@gathering()
@global_generators_kept()
def _estimate(dry_run_of: Callable[[Hook, int, bool, Path], _Outcome]) -> Data:
    """Repeat a dry run with other shots, and with the shortest and the longest episodes."""
    seen = EpisodeSample()

    def recorded(task: Task, batch: BatchEnv) -> BatchEnv:
        if isinstance(batch, Copies) and task.simulation.twin:
            batch = fastest_batch(task, batch.meter, batch.width)
        return RecordingBatch(batch, seen)

    quiet = warnings.catch_warnings(action="ignore", category=QexpWarning)
    with quiet, tempfile.TemporaryDirectory() as name:
        outcomes = [likely := dry_run_of(recorded, 0, True, folder := Path(name))]
        task = likely.task
        random_play(RecordingBatch(task.copies(Meter(), width=1), seen), PROBE_STEPS)
        if likely.whole:
            repeats = min(REPEATS, MOST_CALLS // max(1, likely.backend.calls))
            outcomes += [dry_run_of(recorded, draw, True, folder) for draw in range(1, repeats)]
        if varies := len(seen.lengths) > 1:
            model = task.transition_model
            pool = model.features if model else np.concatenate(seen.features)
            longest = task.own_limit or min(task.step_limit, 3 * max(seen.lengths))
            outcomes += [
                dry_run_of(lambda _, batch: ScriptedBatch(batch, pool, 1, -1), 0, False, folder),
                dry_run_of(
                    lambda _, batch: ScriptedBatch(batch, pool, longest, 1), 0, False, folder
                ),
            ]
        elif any(outcome.stopped_early for outcome in outcomes):
            outcomes.append(dry_run_of(recorded, 0, False, folder))
    return _summary(outcomes, varies)


def _summary(outcomes: list[_Outcome], varies: bool) -> Data:
    """Span the outcomes with ranges. `varies` says whether episodes differ in length."""
    is_rough = varies or not all(outcome.whole for outcome in outcomes)
    unsure = is_rough or any(outcome.stopped_early for outcome in outcomes)
    found = [outcome.counts for outcome in outcomes]
    found += [outcome.soonest for outcome in outcomes if unsure and outcome.soonest is not None]
    margin, likely = WIDE_MARGIN if is_rough else MARGIN, outcomes[0]
    least = _by_name(np.min(found, axis=0) * (1 - margin))
    most = _by_name(np.max(found, axis=0) * (1 + margin))
    if varies and most["jobs"]:
        # Noise can lead to circuits that no dry run met, each of which may take a job.
        most["jobs"] += 2
    return {
        **{key: [least[key], most[key]] for key in COUNTS},
        "expected": _by_name(likely.counts),
        "qubits": 0,
        "depth": 0,
        "two_qubit_gates": 0,
        **likely.backend.size(),
        "episode_lengths": "vary" if varies else "fixed",
        "extrapolated": not likely.whole,
    }


def _by_name(counts: Array) -> Data:
    """Name the counts, and round all but the seconds to whole numbers."""
    pairs = zip(COUNTS, counts.tolist(), strict=True)
    return {key: round(value, 3 if key == "device_seconds" else None) for key, value in pairs}
