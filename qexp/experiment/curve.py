"""The points of the learning curve, and what they may cost where every step is a real one."""

import contextlib
import math
from statistics import fmean

import joblib
import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.deadline import OutOfTime, time_limit
from qexp.core.seeds import Stream
from qexp.envs.playing.info import Info, by_key
from qexp.evaluation.candidates import Candidates
from qexp.evaluation.episodes import play
from qexp.evaluation.exact import action_tables, exact_return
from qexp.evaluation.objective import Objective
from qexp.experiment.parts import Parts

#: A point between the first and the last waits until it can have so many episodes.
LEAST_EPISODES = 3
#: Real episodes that are played only for their `info` stop at about so many steps in a point.
INFO_STEPS = 2000
INFO = "validation/info/"


class Unaffordable(Exception):
    """Training has not yet taken enough steps to pay for this point."""


class Curve:
    """Exact where the env's table is known, and else on validation episodes.

    Steps alone decide what is affordable. A clock would keep a run from repeating.
    """

    def __init__(self, parts: Parts) -> None:
        self._policy, self._meter, self._model = (
            parts.policy,
            parts.meter,
            parts.task.transition_model,
        )
        task, settings = parts.training_tasks[-1], parts.settings
        #: Whether steps that steer nothing are held to a share of training's.
        self.rationed = task.simulation.path == "gymnasium"
        self._share = self._meter.aside_share
        self._objective = Objective(task, self._meter.aside)
        self._real = task.copies(self._meter.aside, width=1)
        self._real.reads_info = "last step"
        episodes = settings.evaluation.validation_episodes
        self._seeds = task.episode_seeds(settings.seed, Stream.VALIDATION, episodes)
        #: The steps of an episode: as known beforehand, and the most in the latest point.
        self._usual = self._length = parts.bench.episode_length
        #: Those of `cost.curve_steps` that were the tests of earlier results.
        self.tested = 0
        #: The means of `info` in the latest real episodes, and a digest of the policy in them.
        self._info, self._info_of = Info(), ""
        #: Whether one real episode has proved too slow for a budget of seconds.
        self._is_slow = False

    @time_limit(math.inf)
    def point(self, first: bool, last: bool) -> dict[str, float]:
        """For the policy as it is now. Only the `last` never raises Unaffordable."""
        policy, model = self._policy, self._model
        if model is not None:
            (actions,) = action_tables(policy.as_candidates(), model, policy.space)
            return {
                "validation/mean": exact_return(model, actions),
                "validation/fidelity": model.fidelity(actions),
            }
        alone, seeds = policy.as_candidates(), self._seeds
        if not self.rationed:
            return {"validation/mean": self._objective.mean_return(alone, seeds)}
        steps, budget = self._meter.steps, self._meter.budget.env_steps or math.inf
        spare = self._spare(steps)
        if last:
            return self._noted(*self._play(alone, seeds, 1, math.inf, spare))
        # The last point matters most, so steps are kept back for it.
        kept = max(self._length, min(len(seeds) * self._length, self._share * steps / 2))
        most = min(self._spare(budget) - self._usual, math.inf if first else spare)
        least = 1 if first else min(LEAST_EPISODES, len(seeds))
        if not first and min(most, spare - kept) < least * self._length:
            raise Unaffordable
        returns, infos = self._play(alone, seeds, least, most, min(most, spare - kept))
        if len(returns) < least:
            raise Unaffordable
        return self._noted(returns, infos)

    def policy_digest(self) -> str:
        return str(joblib.hash(self._policy.parameters()))

    def _noted(self, returns: list[float], infos: list[Info]) -> dict[str, float]:
        self._info = {INFO + key: fmean(values) for key, values in by_key(infos).items()}
        self._info_of = self.policy_digest() if self._meter.saw_info else ""
        return {"validation/mean": fmean(returns)}

    @time_limit(math.inf)
    def info(self, last: bool) -> Info:
        """The mean of each number in the episodes' last `info`, if the policy's are affordable.

        A twin has none, and an optimizer's own validation keeps none, so real episodes are played.
        """
        if self._model is not None or not self._meter.saw_info:
            return {}
        if self.policy_digest() != self._info_of:
            spare = self._spare(self._meter.steps) if self.rationed else math.inf
            # Half of the ration is kept back for the last point.
            if not last and (self._is_slow or spare / 2 < self._length):
                return {}
            wanted, most = (spare, math.inf) if last else (spare / 2, spare)
            alone = self._policy.as_candidates()
            wanted = min(INFO_STEPS, wanted)
            try:
                with time_limit(math.inf if last else self._meter.aside.patience):
                    returns, infos = self._play(alone, self._seeds, 1, most, wanted)
            except OutOfTime:
                self._is_slow = True
                return {}
            if not returns:
                return {}
            self._noted(returns, infos)
        return self._info

    def mean_return(self, alone: Candidates, seeds: Array) -> float | None:
        """Of another candidate, on as many of `seeds` as the steps that are left over cover."""
        if not self.rationed:
            return float(self._objective(alone, seeds).returns.mean())
        spare = self._spare(self._meter.steps)
        returns, _ = self._play(alone, seeds, 1, spare, spare)
        return fmean(returns) if returns else None

    def _spare(self, training_steps: float) -> float:
        return self._share * training_steps - (self._meter.cost.curve_steps - self.tested)

    def _play(
        self, alone: Candidates, seeds: Array, least: int, most: float, wanted: float
    ) -> tuple[list[float], list[Info]]:
        """Of `least` real episodes within `most` steps, and of more within `wanted`."""
        aside, cost = self._meter.aside, self._meter.cost
        returns, began, longest = list[float](), cost.curve_steps, 0
        infos = list[Info]()

        def play_one(seed: Array, steps: float) -> bool:
            nonlocal longest
            before = cost.curve_steps
            with aside.up_to(began + steps):
                played = play(self._real, alone.actor(owners=np.zeros(1, int)), seed)
            score = float(played.returns[0])
            infos.extend(played.infos)
            # An episode that was cut off gives no return, and would have been longer.
            whole = not math.isnan(score)
            longest = max(longest, (cost.curve_steps - before) * (1 if whole else 2))
            returns.extend([score] * whole)
            return whole

        going = play_one(seeds[:1], most)
        with contextlib.suppress(OutOfTime), time_limit(aside.patience):
            for seed in seeds[1:, None]:
                needed = len(returns) < least
                if not going or not (needed or cost.curve_steps + longest <= began + wanted):
                    break
                going = play_one(seed, most if needed else wanted)
        self._length = min(longest, self._objective.task.step_limit) or self._length
        return returns, infos

    def state(self) -> Data:
        info = {"info": [self._meter.saw_info, self._info, self._info_of]}
        return {"usual": self._usual, "length": self._length, "tested": self.tested} | info

    def restore(self, state: Data) -> None:
        self._usual, self._length, self.tested = state["usual"], state["length"], state["tested"]
        self._meter.saw_info, self._info, self._info_of = state.get("info", (False, {}, ""))
