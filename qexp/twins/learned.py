"""`twin=learned`: rounds of fitting a twin, training in it, and trying the result for real."""

import contextlib
import copy
import dataclasses
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, NonNegative, Positive
from qexp.core.cost import Budget, Meter
from qexp.core.documents import to_json
from qexp.core.errors import InputError
from qexp.core.seeds import Stream, episode_seeds, generator
from qexp.envs.task import Task
from qexp.evaluation.exact import action_tables, exact_return
from qexp.evaluation.objective import Objective
from qexp.optimizers.base import Bench, Optimizer
from qexp.policies.base import Policy
from qexp.twins import counts, networks
from qexp.twins.choice import NoTwin
from qexp.twins.evidence import Evidence
from qexp.twins.imagined import Twins, counted, novelty, of_networks
from qexp.twins.lesson import Lesson
from qexp.twins.real_play import RealPlay
from qexp.twins.referee import Referee

#: The share of the real steps that random play takes, and of a round's that judge its policy.
RANDOM_SHARE, JUDGING_SHARE = 0.1, 0.6
#: A champion with fewer episodes may have been lucky, so it plays again when it beats a rival.
SURE_EPISODES = 4
#: Training on real steps needs about so many episodes, and leaves a share of them for judging.
FALLBACK_EPISODES, FALLBACK_SHARE = 100, 0.85
#: Until an episode has ended, one round in so many looks for a goal that may be hidden.
CURIOUS_EVERY = 4
#: A poor early twin may have led the champion astray, so every other round begins afresh until
#: only so many are left.
REFINING_ROUNDS = 3
PREDICTED_EPISODES = 256


@dataclass(kw_only=True, eq=False)
class Learned(NoTwin):
    """conf/twin/learned.yaml explains its keys."""

    rounds: Annotated[int, Field(ge=1, le=10_000, strict=True)]
    effort: Annotated[Positive, Field(le=1000)]
    steps: Count
    units: Annotated[int, Field(ge=1, le=512, strict=True)]
    caution: NonNegative

    def path(self, task: Task) -> str:
        return "learned"

    def trainer(self, optimizer: Optimizer) -> Optimizer:
        # The budget of real steps ends the run, so the count of iterations must not.
        iterations = 10**12 * (optimizer.iterations != 0)
        return Rounds(name=optimizer.name, keys=self, optimizer=optimizer, iterations=iterations)


@dataclass(kw_only=True, eq=False)
class Rounds(Optimizer):
    """An iteration is one of `optimizer`'s, on a copy of the policy. The champion is the policy."""

    keys: Learned
    optimizer: Optimizer

    keeps_budget: ClassVar[bool] = True

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        if bench.task.dataset:
            raise InputError("A table's rows need no twin. Leave out twin=learned.")
        if bench.meter.budget.env_steps is None:
            raise InputError("twin=learned shares out budget.env_steps. Give it a number.")
        if not counts.suits(bench.task.space):
            networks.check_size(bench.task.space)
        self._untrained = copy.deepcopy(bench.policy.parameters())
        self._new_learner(self._untrained)
        self.optimizer.setup(dataclasses.replace(bench, policy=self._learner))

    def _new_learner(self, parameters: Data) -> None:
        """A policy may remember more than its parameters, which a resumed run would not have."""
        bench = self.bench
        self._learner = dataclasses.replace(bench.policy)
        self._learner.setup(bench.policy.encoding, generator(bench.seed, Stream.POLICY))
        self._learner.attach(bench.backend)
        self._learner.load(copy.deepcopy(parameters))

    def start(self) -> None:
        self._real, self._referee = RealPlay(self.bench), Referee()
        self._lesson: Lesson | None = None
        #: The networks' weights in the last round that is over.
        self._weights: Array | None = None
        self._round, self._trained, self._on_real = 0, self.bench.warm, False

    def stage_changed(self, planned_iterations: int) -> None:
        """Another stage's steps may follow other laws, so the evidence begins anew."""
        self._real, self._referee = RealPlay(self.bench, self._real.begun), Referee()
        self._lesson, self._round, self._on_real = None, 0, False
        self.bench.meter.note_access("twin")
        self._real.look_at_starts()
        with self._sparing_the_last_stage():
            self._referee.baseline = self._real.at_random(RANDOM_SHARE * self._steps_left)
            if self._trained:
                self._referee.best_policy = self._returns_on_entering()

    def _returns_on_entering(self) -> list[float]:
        bench, steps = self.bench, JUDGING_SHARE * self._steps_left / self.keys.rounds
        if bench.task is not bench.final_task or bench.meter.left >= bench.task.step_limit:
            return self._real.returns_of(bench.policy, steps)
        # The result needs one whole episode, and the curve would play a cut one from its start.
        with bench.meter.overrunning():
            return self._real.returns_of(bench.policy, 0)

    def _sparing_the_last_stage(self) -> contextlib.AbstractContextManager[None]:
        """A long episode may outlast its stage, but leaves the steps for one of the real task."""
        bench, meter = self.bench, self.bench.meter
        budget = meter.budget.env_steps or 0
        aside = meter.aside_share * budget - meter.cost.curve_steps
        needed = (bench.final_task.step_limit - aside) / (1 - RANDOM_SHARE)
        return meter.up_to(max(budget - needed, meter.steps + self._steps_left + 1))

    @property
    def _steps_left(self) -> float:
        """The real ones of this stage."""
        schedule, meter = self.bench.schedule, self.bench.meter
        return (meter.budget.env_steps or 0) * schedule.stage_ends / schedule.total - meter.steps

    @property
    def _rounds_left(self) -> int:
        """A budget that was raised has rounds of the same share again."""
        return self.keys.rounds - self._round % self.keys.rounds

    @property
    def _is_afresh(self) -> bool:
        inherits = self.bench.warm or self.bench.schedule.stage_began > 0 or self._on_real
        return self._round % 2 == 1 and self._rounds_left > REFINING_ROUNDS and not inherits

    def step(self) -> None:
        if (lesson := self._lesson) is None:
            start = self._untrained if self._is_afresh else self.bench.policy.parameters()
            self._new_learner(start)
            self._budget = self._lesson_budget()
            lesson = self._open_lesson()
            with self._booking(lesson):
                lesson.start()
            self._lesson = lesson
        with self._booking(lesson):
            lesson.step()
            if lesson.is_over:
                lesson.finish(freely=not self._on_real)
                self._lesson = None
        if self._lesson is None:
            with self._sparing_the_last_stage():
                self._try_for_real()

    def _lesson_budget(self) -> Budget:
        seconds = max(self.bench.meter.deadline - time.time(), 0) * FALLBACK_SHARE
        seconds /= 1 if self._on_real else self._rounds_left
        timed = max(seconds, 1e-3) if math.isfinite(seconds) else None
        if self._on_real:
            return Budget(env_steps=max(1, int(FALLBACK_SHARE * self._steps_left)), seconds=timed)
        iterations = math.ceil(self.keys.effort * self.optimizer.iterations)
        if most := self.bench.meter.budget.iterations:
            iterations = min(iterations, max(1, most // self.keys.rounds))
        return Budget(env_steps=self.keys.steps, iterations=iterations, seconds=timed)

    def _open_lesson(self) -> Lesson:
        """It follows from the evidence and the round alone, so a resumed run finds it again."""
        bench, evidence = self.bench, self._real.evidence()
        rng = generator(bench.seed, Stream.OPTIMIZER, draw=1 + self._real.begun)
        if self._on_real:
            task = copy.copy(bench.task)
        else:
            self._twins = self._fitted_twins(evidence, rng)
            task = self._twins.for_training
        own = dataclasses.replace(
            bench,
            policy=self._learner,
            seed=int(rng.integers(2**62)),
            warm=self._trained and not self._is_afresh,
            episode_length=len(evidence.ages) / np.sum(evidence.ages == 1),
        )
        return Lesson(self.optimizer, own, task, self._budget)

    def _fitted_twins(self, evidence: Evidence, rng: np.random.Generator) -> Twins:
        task, keys, self._curious = self.bench.task, self.keys, False
        if counts.suits(evidence.space):
            return counted(task, evidence)
        due = self._round % CURIOUS_EVERY == 2 and self._rounds_left > CURIOUS_EVERY
        self._curious = evidence.shows_no_way or (due and not evidence.endings.any())
        rewards = novelty(evidence.after) if self._curious else evidence.steps.rewards
        fitted = networks.Networks(evidence, rewards, keys.units, self._weights, rng)
        return of_networks(task, evidence, fitted, 0 if self._curious else keys.caution)

    @contextlib.contextmanager
    def _booking(self, lesson: Lesson) -> Iterator[None]:
        """What the lesson spends inside goes on the run's meter."""
        meter, own, before = self.bench.meter, lesson.meter.cost, copy.copy(lesson.meter.cost)
        try:
            yield
        finally:
            steps, aside = own.env_steps - before.env_steps, own.curve_steps - before.curve_steps
            meter.cost.updates += own.updates - before.updates
            if self._on_real:
                meter.take(steps, "gymnasium")
                meter.cost.curve_steps += aside
            else:
                meter.cost.twin_steps += steps + aside

    def _try_for_real(self) -> None:
        real, referee, policy, learner = self._real, self._referee, self.bench.policy, self._learner
        if self._is_afresh and not self._curious:
            cautious = self._twins.for_training
            if self._predicted(cautious, learner) < self._predicted(cautious, policy):
                learner.load(copy.deepcopy(policy.parameters()))
        allowance = self._steps_left / (1 if self._on_real else self._rounds_left)
        # Steps that would leave the next round no whole episode are better spent now.
        is_last = self._steps_left - max(allowance, real.episode_length) < real.episode_length
        end = real.steps + (self._steps_left if is_last else allowance)
        returns = real.returns_of(learner, (end - real.steps) * (1 if is_last else JUDGING_SHARE))
        if returns and not (self._on_real or self._curious):
            referee.note(self._predicted(self._twins.for_predicting, learner), returns)
        if to_json(learner.parameters()) == to_json(policy.parameters()):
            referee.best_policy += returns
        elif returns or not self._trained:
            if not referee.accepts(returns) and len(referee.best_policy) < SURE_EPISODES:
                referee.best_policy += real.returns_of(policy, 0) if not self._curious else []
            if referee.accepts(returns):
                policy.load(copy.deepcopy(learner.parameters()))
                referee.best_policy = returns
        self._trained, self._round = True, self._round + 1
        self._weights = None if self._on_real else self._twins.weights
        real.explore(learner, end - real.steps)
        while is_last and self._steps_left > 0 and self.bench.meter.left:
            referee.best_policy += real.returns_of(policy, 0)
        episodes_left = self._steps_left * real.begun / max(1, self.bench.meter.steps)
        self._on_real |= referee.distrusts_twin and episodes_left >= FALLBACK_EPISODES

    def _predicted(self, task: Task, policy: Policy) -> float:
        meter = Meter()
        if task.transition_model is not None:
            (actions,) = action_tables(policy.as_candidates(), task.transition_model, task.space)
            return exact_return(task.transition_model, actions)
        seeds = episode_seeds(self.bench.seed, Stream.VALIDATION, PREDICTED_EPISODES)
        mean = Objective(task, meter).mean_return(policy.as_candidates(), seeds)
        self.bench.cost.twin_steps += meter.cost.curve_steps
        return mean

    @property
    def done(self) -> bool:
        may_stop = getattr(self.optimizer, "early_stop", False)
        return may_stop and self._referee.confirms(self.bench.task.reward_threshold)

    @property
    def keeps_best(self) -> bool:
        return True

    def report(self) -> dict[str, float]:
        referee = self._referee
        if not referee.best_policy:
            baseline = referee.baseline or [self.bench.training_return(counted=False)]
            return {"train/mean": fmean(baseline)}
        metrics = dict.fromkeys(["train/mean", "validation/mean"], fmean(referee.best_policy))
        # Once training has gone back to real steps, the twin's last round says nothing of it.
        if referee.rounds and not self._on_real:
            latest = referee.rounds[-1]
            metrics |= {"train/mean": latest["real"], "twin/predicted": latest["predicted"]}
        return metrics | {"twin/steps": self.bench.cost.twin_steps}

    def finish(self) -> Data:
        rounds = [{k: v for k, v in each.items() if k != "vain"} for each in self._referee.rounds]
        kind = "counts" if counts.suits(self.bench.task.space) else "networks"
        return {"twin": {"kind": kind, "rounds": rounds, "fell_back": self._on_real}}

    def state(self) -> Data:
        lesson = self._lesson and {
            "budget": dataclasses.asdict(self._budget),
            "learner": self._learner.parameters(),
            "progress": self._lesson.state(),
        }
        return {
            "real": self._real.state(),
            "referee": dataclasses.asdict(self._referee),
            "round": [self._round, self._trained, self._on_real],
            "weights": self._weights,
            "lesson": lesson,
        }

    def restore(self, state: Data) -> None:
        self.start()
        self._real.restore(state["real"])
        self._referee = Referee(**state["referee"])
        self._round, self._trained, self._on_real = state["round"]
        self._weights = state["weights"]
        if lesson := state["lesson"]:
            self._new_learner(lesson["learner"])
            self._budget = Budget(**lesson["budget"])
            self._lesson = self._open_lesson()
            self._lesson.restore(lesson["progress"])
