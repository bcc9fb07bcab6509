"""Scores that had no say in choosing the policy."""

import math

import numpy as np

from qexp.backends.annealers.base import Annealer
from qexp.backends.base import Backend, GateBackend
from qexp.backends.devices.paid import Paid
from qexp.core.arrays import Array, Data
from qexp.core.cost import Meter
from qexp.core.deadline import time_limit
from qexp.core.errors import InputError
from qexp.core.notices import warn
from qexp.core.seeds import Stream
from qexp.envs.playing.agreement import disagreement
from qexp.envs.playing.batch import BatchEnv
from qexp.envs.playing.copies import MAX_COPIES, Copies
from qexp.envs.playing.info import by_key
from qexp.envs.playing.transition_batch import TransitionBatch
from qexp.envs.task import Task
from qexp.evaluation.episodes import Played, play
from qexp.evaluation.exact import action_tables, exact_return
from qexp.evaluation.intervals import FEW, contradicts, interval
from qexp.evaluation.patience import while_time_lasts
from qexp.experiment.curve import Curve
from qexp.experiment.table_scores import table_scores
from qexp.policies.base import Policy, on_backend
from qexp.policies.protocols import DescribedLoosely, RepeatsCircuits
from qexp.runs.folder import score_of

RECHECK_STEPS, MODEL_EPISODES = 1000, 20_000
#: A result keeps so many returns, to be played again before the run is reused.
FIRST_RETURNS = 3


def final_test(
    task: Task, policy: Policy, seed: int, episodes: int, seconds: float = math.inf
) -> Data:
    """`test` and `solved`, from the real Gymnasium env with each decision on the backend.

    A test that would take more than `seconds` makes do with fewer episodes.
    """
    # One copy plays the episodes in turn. Several play only where that is known to be the same,
    # or where it saves a backend's jobs and a trial has shown that they do not interfere.
    real = task.copies(Meter(), MAX_COPIES if task.is_stock or policy.backend.sends_jobs else 1)
    real.reads_info = "every step"
    seeds = task.episode_seeds(seed, Stream.TEST, episodes)
    # Every row of a table is tested, and a device's jobs are not split up.
    whole = task.dataset or isinstance(policy.backend, Paid)
    of_training = policy.backend.cost.device_circuits
    with time_limit(math.inf if whole else seconds):
        groups = while_time_lasts(lambda some: play_test(real, task, policy, some), seeds)
    _require_use(policy)
    policy.backend.cost.device_circuits = of_training
    returns = np.concatenate([group.returns for group in groups])
    episodes, steps = len(returns), sum(group.steps for group in groups)
    bounds = _possible_returns(returns, real, task, task.step_limit)
    test: Data = {
        "mean": float(returns.mean()),
        "ci95": _within(bounds, _interval_of(returns, real, task)),
        "bounds": bounds,
        "deviation": float(returns.std(ddof=min(1, episodes - 1))),
        "episodes": episodes,
        "steps": steps,
        "length": steps / episodes,
        "first_returns": returns[:FIRST_RETURNS].tolist(),
        "exact": None,
        "mark": task.reward_threshold,
        **({"mark_note": task.threshold_note} if task.threshold_note else {}),
    }
    alike = task.episodes_are_alike and not policy.backend.noisy and not np.ptp(returns)
    if alike:
        test["ci95"] = [test["mean"]] * 2
    last = by_key(info for group in groups for info in group.infos)
    if sums := by_key(info for group in groups for info in group.info_sums):
        test["info"] = {
            key: _at_last_step(np.array(last.get(key, [])), alike) | {"sum": sum(each) / episodes}
            for key, each in sums.items()
        }
    if task.own_limit is None and real.longest >= task.step_limit:
        warn(
            f"Episodes were cut off at {task.step_limit} steps: that is qexp's limit for an env "
            "that declares none. Set env.max_steps."
        )
    # Under noise the policy is not the table that dynamic programming would score.
    agrees = (
        not task.transition_model or policy.backend.noisy or _add_exact(test, returns, task, policy)
    )
    solved = (
        None
        if task.reward_threshold is None
        else agrees and score_of(test) >= task.reward_threshold
    )
    if episodes < len(seeds):
        warn(
            f"Under budget.seconds the test had time for {episodes} of {len(seeds)} episodes. "
            "qexp evaluate plays them all."
        )
        # A few lucky episodes must not pass for a solution.
        if solved and test["exact"] is None:
            solved = bool(test["ci95"] and test["ci95"][0] >= task.reward_threshold)
    on_rows, notes = table_scores(task, returns)
    return {"solved": solved, "test": test | on_rows, **notes}


def _at_last_step(values: Array, alike: bool) -> Data:
    """Of one key of `info`, in the episodes that ended with it. Only 0 and 1 make it a share."""
    if not len(values):
        return {"mean": None, "ci95": None, "episodes": 0}
    is_share = np.isin(values, (0, 1)).all() and not alike
    low, high = (0, 1) if is_share else (values.min(), values.max())
    # Equal values say nothing of how far off another could be, unless all episodes are the same.
    found = interval(values, low, high) if alike or (low < high and len(values) > 1) else None
    # A few values say little of what others are possible.
    bounds = [low, high] if is_share or len(values) >= FEW else [-math.inf, math.inf]
    return {"mean": float(values.mean()), "ci95": _within(bounds, found), "episodes": len(values)}


def _within(bounds: list[float], found: list[float] | None) -> list[float] | None:
    return found and [float(min(max(each, bounds[0]), bounds[1])) for each in found]


def _possible_returns(returns: Array, real: Copies, task: Task, steps: int) -> list[float]:
    """Where they are not known: from nothing to the rewards that were seen, at each of `steps`."""
    possible = task.return_bounds or [0, *(steps * reward for reward in real.rewards)]
    return [float(min(*possible, *returns)), float(max(*possible, *returns))]


def _require_use(policy: Policy) -> None:
    """A score must not pass for one under noise that it never met."""
    backend = policy.backend
    # A shipped machine is tested by the values that it sampled in training.
    unproven = isinstance(backend, Annealer) and not type(policy).__module__.startswith("qexp.")
    if (backend.noisy or unproven) and not Backend.spent(backend):
        raise InputError(
            f"policy={policy.name} never ran anything on backend={backend.name}, so its score "
            "says nothing of that backend. Use backend=exact, or let it call self.backend."
        )


def play_test(batch: BatchEnv, task: Task, policy: Policy, seeds: Array) -> Played:
    """Where jobs are dear, a rehearsal without the backend first tells which circuits to fetch."""
    backend, nothing = policy.backend, np.zeros((1, len(policy.space.features)))
    plans_ahead = isinstance(backend, GateBackend) and backend.plans_ahead
    if plans_ahead and isinstance(policy, RepeatsCircuits) and policy.requests(nothing):
        assert isinstance(backend, GateBackend)
        some = seeds[:MAX_COPIES]
        visited = play(batch, policy.actor(), some, record=True).visited
        possible = policy.requests(task.transition_model.features) if task.transition_model else []
        backend.expect(policy.requests(visited), len(seeds) / len(some), possible)
    return play(batch, policy.actor(on_backend=True), seeds)


def _interval_of(returns: Array, real: Copies, task: Task) -> list[float] | None:
    # The step limit may be far beyond any episode, so an unseen one is as long as one that was cut.
    low, high = _possible_returns(returns, real, task, max(real.longest, 1))
    is_informative = task.return_bounds or (len(returns) > 1 and low < high)
    return interval(returns, low, high) if is_informative else None


def _add_exact(test: Data, returns: Array, task: Task, policy: Policy) -> bool:
    """Returns whether the test bears the exact score out."""
    assert task.transition_model is not None
    model = task.transition_model
    (actions,) = action_tables(on_backend(policy), model, policy.space)
    exact = exact_return(model, actions)
    if abs(test["mean"] - exact) > 1e-9 + 2 * test["deviation"] / np.sqrt(len(returns)):
        table = TransitionBatch(model, task.space, Meter(), width=1)
        if contradicts(
            returns, exact, table.follow(actions[None], np.arange(MODEL_EPISODES))[0][0]
        ):
            warn(
                f"The test contradicts the env's transition table: that promises {exact:.5g}. "
                "The run has no exact score, and does not count as solved."
            )
            return False
    test |= {"exact": exact, "fidelity": model.fidelity(actions), "optimum": model.optimum}
    return True


def as_written(task: Task, policy: Policy, curve: Curve, seed: int, episodes: int) -> Data:
    """The test episodes' score for a reader who follows the printed rules, if they may differ."""
    if not isinstance(policy, DescribedLoosely) or (literal := policy.as_written()) is None:
        return {}
    mean = curve.mean_return(literal, task.episode_seeds(seed, Stream.TEST, episodes))
    return {} if mean is None else {"as_written": mean}


def simulation_facts(task: Task, policy: Policy) -> Data:
    """What played the training episodes, and why."""
    meter, chosen = task.meter, task.simulation
    path, reason = max(meter.paths, key=meter.paths.__getitem__, default=chosen.path), chosen.reason
    if path != chosen.path and path == "gymnasium":
        reason = "this method, backend or stage steps the real env"
    elif path != chosen.path:
        reason = "an earlier stage's env allowed it"
    facts: Data = {"path": path, "reason": reason, "steps": meter.paths}
    if chosen.twin and chosen.twin.draws and "twin" in meter.paths:
        # A trained policy goes where the random play of the first check did not.
        real = task.copies(meter.aside, width=1)
        if found := disagreement(chosen.twin, real, policy.decide, task.step_limit, RECHECK_STEPS):
            facts["disagreement"] = found
            warn(
                f"The compiled step departs from the env under this policy: {found}. Only the "
                "test's score is the env's, and reports count no threshold as reached. Correct "
                "compiled_step, and train again."
            )
    return facts
