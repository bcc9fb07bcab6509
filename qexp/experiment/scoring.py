"""Scores that had no say in choosing the policy."""

import numpy as np

from qexp.core.arrays import Data
from qexp.core.cost import Meter
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.agreement import disagreement
from qexp.envs.task import Task
from qexp.evaluation.episodes import play
from qexp.evaluation.exact import exact_return
from qexp.evaluation.objective import Objective
from qexp.policies.base import Policy
from qexp.runs.folder import score_of

RECHECK_STEPS = 1000


def final_test(task: Task, policy: Policy, seed: int, episodes: int) -> Data:
    """`test` and `solved`, from the real Gymnasium env with each decision on the backend."""
    from scipy.special import stdtrit

    seeds = episode_seeds(seed, Stream.TEST, episodes)
    played = play(task.copies(Meter()), policy.decide_on_backend, seeds)
    mean = float(played.returns.mean())
    deviation = float(played.returns.std(ddof=min(1, episodes - 1)))
    margin = float(stdtrit(max(1, episodes - 1), 0.975) * deviation / np.sqrt(episodes))
    test: Data = {
        "mean": mean,
        "ci95": [mean - margin, mean + margin],
        "deviation": deviation,
        "episodes": episodes,
        "steps": played.steps,
        "exact": None,
        "mark": task.mark,
    }
    # Under noise the policy is not the table that dynamic programming would score.
    if task.model is not None and not policy.backend.noisy:
        actions = policy.decide_on_backend(task.model.features)
        test["exact"] = exact_return(task.model, actions)
        test["fidelity"] = task.model.fidelity(actions)
        test["optimum"] = task.model.optimum
    return {"solved": None if task.mark is None else score_of(test) >= task.mark, "test": test}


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
    return facts


class Curve:
    """The points of the learning curve: exact where possible, else on validation episodes."""

    def __init__(self, task: Task, seed: int, episodes: int) -> None:
        self._model = task.model
        self._objective = Objective(task, task.meter.aside)
        self._seeds = episode_seeds(seed, Stream.VALIDATION, episodes)

    def __call__(self, policy: Policy) -> dict[str, float]:
        if self._model is None:
            returns = self._objective(policy.as_candidates(), self._seeds).returns
            return {"validation/mean": float(returns.mean())}
        actions = policy.decide(self._model.features)
        return {
            "validation/mean": exact_return(self._model, actions),
            "validation/fidelity": self._model.fidelity(actions),
        }
