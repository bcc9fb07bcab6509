"""What a run has spent, what it may spend, and the meter that holds one to the other."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Annotated

from pydantic import Field

from qexp.core.arrays import Data
from qexp.core.component import Positive, Settings, Whole

#: The share of a budget of seconds that one point of the curve may take.
PATIENCE_SHARE = 0.1
#: The usual `evaluation.curve_share`.
ASIDE_SHARE = 0.2


@dataclass
class Cost:
    """The counts that a result reports."""

    #: Every step that the method used, whether to learn, to choose or to stop.
    env_steps: int = 0
    #: Steps that steered nothing: for the learning curve, for pictures, and to check the env.
    curve_steps: int = 0
    #: Steps in a twin that was learned from the others.
    twin_steps: int = 0
    updates: int = 0
    circuits: int = 0
    #: What training on `exact` would have run on a device, where that is known.
    device_circuits: int = 0
    shots: int = 0
    anneal_reads: int = 0
    #: Grover iterations over whole episodes. Their steps are part of `env_steps`.
    oracle_calls: int = 0
    seconds: float = 0.0


@dataclass(kw_only=True, eq=False)
class Budget(Settings):
    """Where training is cut off. A budget takes the place of the default number of iterations."""

    env_steps: Annotated[int, Field(ge=1, le=10**15)] | None = None
    seconds: Positive | None = None
    #: An `optimizer.iterations` that was typed beside the budget, and so still counts.
    iterations: Whole | None = None

    @property
    def is_set(self) -> bool:
        return self.env_steps is not None or self.seconds is not None


class BudgetSpent(Exception):
    """Raised in place of a step that the budget does not cover. The training loop catches it."""


class Meter:
    """Counts env steps that steer nothing, and so are no part of the budget."""

    #: When to stop, by `time.time`, which other processes can read too.
    deadline = math.inf
    #: The seconds after which a measurement makes do with the episodes that it has.
    patience = math.inf

    def __init__(self, cost: Cost | None = None) -> None:
        self.cost, self._last_step = cost or Cost(), math.inf

    @property
    def steps(self) -> int:
        return self.cost.curve_steps

    @property
    def left(self) -> float:
        """How many more steps may be taken."""
        return max(0, self._last_step - self.steps) if time.time() < self.deadline else 0

    @contextmanager
    def up_to(self, steps: float) -> Iterator[None]:
        """Inside, nothing is left once the count has come to `steps`."""
        whole = self._last_step
        self._last_step = math.floor(steps) if steps < whole else whole
        try:
            yield
        finally:
            self._last_step = whole

    def take(self, steps: int, path: str) -> None:
        """Book steps that were taken on `path`: in Gymnasium, in a twin or from a table."""
        self.cost.curve_steps += steps

    def note_access(self, kind: str) -> None:
        """Record that the env was used in a way that a model-free method could not."""


class TrainingMeter(Meter):
    """Counts the env steps that a method uses, and holds it to its budget."""

    def __init__(self, cost: Cost | None = None, budget: Budget | None = None) -> None:
        super().__init__(cost)
        self.budget = budget or Budget()
        self.aside = Meter(self.cost)
        self.aside.patience = PATIENCE_SHARE * (self.budget.seconds or math.inf)
        #: The steps that may be taken aside for each of training's, where all of them are real.
        self.aside_share = ASIDE_SHARE
        self.paths: dict[str, int] = {}
        self.access: list[str] = []
        #: The other runs whose steps are part of this one's cost.
        self.included: list[str] = []
        #: Whether any real episode has ended with numbers in its `info`.
        self.saw_info = False
        #: Whether steps are taken `off_budget` just now.
        self.lifted = False
        self._last_step = self.budget.env_steps or math.inf
        self._clock = time.perf_counter()

    @property
    def steps(self) -> int:
        return self.cost.env_steps

    @property
    def left(self) -> float:
        return math.inf if self.lifted else super().left

    @property
    def share_spent(self) -> float:
        steps, seconds = self.budget.env_steps, self.budget.seconds
        by_time = 1 - (self.deadline - time.time()) / seconds if seconds else 0
        return min(1, max(0, by_time, self.steps / steps if steps else 0))

    def take(self, steps: int, path: str) -> None:
        self.cost.env_steps += steps
        self.paths[path] = self.paths.get(path, 0) + steps

    def note_access(self, kind: str) -> None:
        if kind not in self.access:
            self.access.append(kind)

    def note_info(self) -> None:
        self.saw_info = True

    def start_clock(self) -> None:
        self._clock = time.perf_counter()
        self.deadline = time.time() + (self.budget.seconds or math.inf) - self.cost.seconds

    def settle(self) -> None:
        """Bring the cost's seconds up to date."""
        now = time.perf_counter()
        self.cost.seconds += now - self._clock
        self._clock = now

    @contextmanager
    def portion(self, share: float) -> Iterator[None]:
        """Inside, only this share of the steps and of the time that are left may be spent."""
        whole, now = (self._last_step, self.deadline), time.time()
        if self.budget.env_steps:
            self._last_step = self.steps + math.ceil(share * (self._last_step - self.steps))
        self.deadline = now + share * (self.deadline - now)
        try:
            yield
        finally:
            self._last_step, self.deadline = whole

    @contextmanager
    def off_budget(self) -> Iterator[None]:
        """Steps that are taken inside steer nothing, and so count as curve steps."""
        paths, before, self.lifted = dict(self.paths), self.steps, True
        try:
            yield
        finally:
            self.cost.curve_steps += self.steps - before
            self.cost.env_steps = before
            self.paths, self.lifted = paths, False

    @contextmanager
    def overrunning(self) -> Iterator[None]:
        """Inside, work goes on past the budget. Only the steps beyond it count as curve steps."""
        left, before = self.left, self.cost.curve_steps
        with self.off_budget():
            yield
        within = int(min(left, self.cost.curve_steps - before))
        self.cost.curve_steps -= within
        self.take(within, "gymnasium")

    def state(self) -> Data:
        self.settle()
        usage = {"paths": self.paths, "access": self.access, "included": self.included}
        return {"cost": asdict(self.cost), "usage": usage}

    def restore(self, state: Data) -> None:
        vars(self.cost).update(state["cost"])
        usage = state["usage"]
        self.paths, self.access = dict(usage["paths"]), list(usage["access"])
        self.included = list(usage["included"])
