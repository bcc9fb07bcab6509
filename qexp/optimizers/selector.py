"""The selector: validation, the champion, and the decision to stop."""

from abc import ABC
from dataclasses import asdict, dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import NonNegative
from qexp.core.seeds import Stream
from qexp.envs.playing.transition_model import TransitionModel
from qexp.evaluation.candidates import Candidates
from qexp.evaluation.objective import Objective
from qexp.evaluation.race import Race
from qexp.optimizers.base import Bench, Optimizer

#: A budget of steps must cover this many validations, and this many generations of a search.
VALIDATIONS, GENERATIONS = 40, 30
#: Fewer episodes than the first would choose by luck, and than the second would stop by luck.
EPISODES_TO_CHOOSE, EPISODES_TO_STOP = 3, 100
#: Under a budget, the most of its steps that a learner's regular validations may take.
VALIDATION_SHARE = 0.25


@dataclass(kw_only=True, eq=False)
class Selecting(Optimizer, ABC):
    """An optimizer that hands its best candidates to a selector."""

    validation_episodes: Annotated[int, Field(ge=0, le=10**6)]
    early_stop: bool
    margin: NonNegative

    keeps_budget: ClassVar[bool] = True

    def open_selector(
        self,
        objective: Objective,
        first_round: int,
        goal: float | None,
        model: TransitionModel | None = None,
    ) -> None:
        """For a new task, whose scores do not compare with the last one's."""
        self.selector = Selector(self.bench, self.validation_episodes, goal, self.margin)
        self.selector.judge_by(objective, first_round, model)

    def keys_without_effect(self) -> dict[str, str]:
        aimless = (
            self.bench.final_task.reward_threshold is None and getattr(self, "target", None) is None
        )
        return {"margin": "the env has no mark (see env.solved)"} if aimless else {}

    @property
    def keeps_best(self) -> bool:
        return True

    @property
    def done(self) -> bool:
        return self.early_stop and self.selector.may_stop and self.selector.solved


@dataclass
class BestPolicy:
    """The best candidate so far, judged on validation episodes where there are any."""

    #: Its bits or weights.
    genome: Array
    #: Its score in training, and then in validation.
    fitness: float
    score: float
    deviation: float
    #: Between equal scores, the higher preference wins.
    preference: float = 0


class Selector:
    """Keeps the champion of one task."""

    def __init__(self, bench: Bench, episodes: int, goal: float | None, margin: float) -> None:
        self._bench, self.goal, self._margin = bench, goal, margin
        fitting = bench.affordable(episodes, VALIDATIONS)
        self._episodes = fitting if fitting >= min(episodes, EPISODES_TO_CHOOSE) else 0
        self.may_stop = self._episodes >= min(episodes, EPISODES_TO_STOP)
        self.best_policy: BestPolicy | None = None
        self.race: Race | None = None
        self._steps = 0

    def judge_by(
        self, objective: Objective, first_round: int, model: TransitionModel | None
    ) -> None:
        if model is not None or self._episodes:
            bench = self._bench
            if (
                bench.task.episodes_are_alike
                and bench.task.simulation.twin
                and not bench.backend.noisy
            ):
                # One real episode says all, and a twin's float32 may break a tie the other way.
                objective, self._episodes = bench.objective(only_gymnasium=True), 1
            seeds = bench.task.episode_seeds(bench.seed, Stream.VALIDATION, self._episodes)
            self.race = Race(objective, seeds, first_round, model)
            self.may_stop |= model is not None

    @property
    def within_share(self) -> bool:
        """Whether another validation would leave most of a budget to learning."""
        return not self._bench.meter.budget.is_set or self.has_cost_little

    @property
    def has_cost_little(self) -> bool:
        return self._steps <= VALIDATION_SHARE * self._bench.meter.steps

    def is_last_chance(self, iteration_steps: int) -> bool:
        """Whether another such iteration would leave a budget too few steps for a validation."""
        spare = self._bench.meter.left - self._episodes * self._bench.episode_length
        return bool(self._episodes and -iteration_steps <= spare < iteration_steps)

    def challenge(
        self, genome: Array, alone: Candidates | None, fitness: float, preference: float
    ) -> None:
        """Let `genome`, which `alone` plays, replace the champion if it proves better."""
        rival, best_policy = (
            BestPolicy(genome.copy(), fitness, fitness, 0.0, preference),
            self.best_policy,
        )
        if self.race is not None and alone is not None:
            before = self._bench.meter.steps
            scores = self.race(alone, best_policy.score if best_policy else -np.inf)
            self._steps += self._bench.meter.steps - before
            rival.score, rival.deviation = float(scores.mean[0]), float(scores.deviation[0])
            if scores.cut[0]:
                rival.score = -np.inf
        if best_policy is None or (rival.score, preference) > (
            best_policy.score,
            best_policy.preference,
        ):
            self.best_policy = rival

    def passes(self, score: float, deviation: float) -> bool:
        return self.goal is not None and score - self._margin * deviation >= self.goal

    @property
    def solved(self) -> bool:
        best_policy = self.best_policy
        return best_policy is not None and self.passes(best_policy.score, best_policy.deviation)

    def metrics(self) -> dict[str, float]:
        score = self.best_policy.score if self.best_policy and self.race else -np.inf
        return {"validation/mean": score} if np.isfinite(score) else {}

    def state(self) -> Data:
        cache = self.race and self.race.state()
        return {
            "champion": self.best_policy and asdict(self.best_policy),
            "validated": [self._steps, cache],
        }

    def restore(self, state: Data) -> None:
        self.best_policy = state["champion"] and BestPolicy(**state["champion"])
        self._steps, cache = state["validated"]
        if self.race and cache:
            self.race.restore(cache)
