"""Scores that had no say in choosing the policy."""

import numpy as np

from qexp.core.arrays import Data
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.task import Task
from qexp.evaluation.episodes import Arena
from qexp.evaluation.simulators import Simulator
from qexp.evaluation.tables import exact_return
from qexp.policies.base import Policy
from qexp.runs.folder import score_of


def final_test(task: Task, policy: Policy, seed: int, episodes: int) -> Data:
    """`test` and `solved`, from the real Gymnasium env with each decision on the backend."""
    from scipy.special import stdtrit

    seeds = episode_seeds(seed, Stream.TEST, episodes)
    played = Arena(task.spec, task.space).play(policy.decide_on_backend, seeds)
    mean = float(played.returns.mean())
    deviation = float(played.returns.std(ddof=min(1, episodes - 1)))
    reach = float(stdtrit(max(1, episodes - 1), 0.975) * deviation / np.sqrt(episodes))
    test: Data = {
        "mean": mean,
        "ci95": [mean - reach, mean + reach],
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


class Validator:
    """The points of the learning curve: exact where possible, else on validation episodes."""

    def __init__(self, task: Task, seed: int, episodes: int) -> None:
        self._model = task.model
        self._simulator = Simulator(task, noisy=False)
        self._seeds = episode_seeds(seed, Stream.VALIDATION, episodes)

    def __call__(self, policy: Policy) -> dict[str, float]:
        if self._model is None:
            returns = self._simulator.play(policy.as_candidates(), self._seeds).returns
            return {"validation/mean": float(returns.mean())}
        actions = policy.decide(self._model.features)
        return {
            "validation/mean": exact_return(self._model, actions),
            "validation/fidelity": self._model.fidelity(actions),
        }
