"""The protocol of the optimizer group."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qexp.backends.base import Backend
from qexp.core.arrays import Data
from qexp.core.component import Component, Count
from qexp.core.cost import Cost
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.task import Task
from qexp.evaluation.simulators import Simulator
from qexp.policies.base import Policy


@dataclass
class Bench:
    """What an optimizer works with."""

    #: The task of the current curriculum stage.
    task: Task
    final_task: Task
    policy: Policy
    backend: Backend
    seed: int
    #: The only source of chance that an optimizer may use. Checkpoints save it.
    rng: np.random.Generator
    cost: Cost
    #: Loads or trains the policy to imitate, for optimizers that have a `teacher` key.
    teacher: Callable[[], Policy]

    def training_return(self, episodes: int = 20, *, counted: bool = True) -> float:
        """The policy's mean return on the current task, always on the same episodes.

        Their steps count as cost, unless the return is only for a report and steers nothing.
        """
        seeds = episode_seeds(self.seed, Stream.TRAIN, episodes)
        played = Simulator(self.task, noisy=False).play(self.policy.as_candidates(), seeds)
        self.cost.env_steps += played.steps if counted else 0
        return float(played.returns.mean())


@dataclass(kw_only=True, eq=False)
class Optimizer(Component, ABC):
    """The loop calls `setup`, then `start` or `restore`, `step` over and over, and `finish`."""

    iterations: Count

    def setup(self, bench: Bench) -> None:
        """Check the settings against the other parts, raising InputError. Do no training here."""
        self.bench = bench

    @abstractmethod
    def start(self) -> None:
        """Create the state of a new run."""

    @abstractmethod
    def step(self) -> None:
        """One iteration."""

    @abstractmethod
    def report(self) -> dict[str, float]:
        """Bring `bench.policy` up to date and give metrics, at least `train/mean`."""

    @abstractmethod
    def state(self) -> Data:
        """All that `restore` needs, apart from the policy's parameters and `bench.rng`."""

    @abstractmethod
    def restore(self, state: Data) -> None: ...

    def stage_changed(self, planned_iterations: int) -> None:
        """`bench.task` is new, and is expected to last so long. Also called after `start`."""

    @property
    def done(self) -> bool:
        """Whether the current task is solved well enough to stop early."""
        return False

    def finish(self) -> Data:
        """Put the final policy in place. What it returns is added to `train` in the result."""
        return {}
