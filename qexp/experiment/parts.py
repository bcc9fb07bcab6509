"""Building a run's components from its config, and the one check that they fit together."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from qexp.backends.base import Backend
from qexp.core.arrays import Data
from qexp.core.component import Component, build, validate
from qexp.core.cost import Cost
from qexp.core.errors import InputError
from qexp.core.seeds import Stream, generator
from qexp.curricula.base import Curriculum
from qexp.encodings.base import Encoding
from qexp.envs.task import Task
from qexp.experiment.schema import RunConfig
from qexp.optimizers.base import Bench, Optimizer
from qexp.policies.base import Policy
from qexp.tracking.base import Logger

GROUPS: dict[str, Any] = {
    "env": Task,
    "encoding": Encoding,
    "policy": Policy,
    "optimizer": Optimizer,
    "backend": Backend,
    "curriculum": Curriculum,
    "logger": Logger,
}
Declared = Component | type[Component]


class Mismatch(InputError):
    """Two chosen options do not fit."""

    def __init__(self, parts: Mapping[str, Component], asker: str, asked: str) -> None:
        super().__init__(
            f"{asker}={parts[asker].name} needs {parts[asker].needs[asked]}, which "
            f"{asked}={parts[asked].name} does not provide."
        )
        self.parts, self.groups = parts, (asked, asker)


def unmet_needs(parts: Mapping[str, Declared]) -> Iterator[tuple[str, str]]:
    """Pairs of (group that asks, group that falls short), among the groups in `parts`."""
    for asker, part in parts.items():
        for asked, ability in part.needs.items():
            other = parts.get(asked)
            if other is not None:
                offered = other.abilities() if isinstance(other, Component) else other.provides
                if ability not in offered:
                    yield asker, asked


def check_fit(parts: Mapping[str, Component]) -> None:
    for asker, asked in unmet_needs(parts):
        raise Mismatch(parts, asker, asked)


def build_part(group: str, node: Data, trust: bool) -> Any:
    return build(GROUPS[group], node, group, trust)


def stage_tasks(curriculum: Curriculum, first: Task, trust: bool) -> list[Task]:
    tasks = curriculum.tasks(first)
    for task in tasks:
        if ":" in task.id and not trust:
            raise InputError(
                f"This run's env is {task.id}, and making it would import that module. "
                "If you trust the folder, add --trust."
            )
    return tasks


class Parts:
    """Everything that a run needs, checked and set up. Nothing is trained or written yet."""

    def __init__(
        self, config: Data, folder: Path, trust: bool, teacher: Callable[["Parts"], Policy]
    ) -> None:
        self.settings = validate(RunConfig, config)
        self.folder, self.trust = folder, trust
        self._parts = {group: build_part(group, config[group], trust) for group in GROUPS}
        self.policy: Policy = self._parts["policy"]
        self.optimizer: Optimizer = self._parts["optimizer"]
        self.backend: Backend = self._parts["backend"]
        self.curriculum: Curriculum = self._parts["curriculum"]
        self.logger: Logger = self._parts["logger"]
        self.tasks = stage_tasks(self.curriculum, self._parts["env"], trust)
        self.task = self.tasks[-1]
        check_fit(self._parts | {"env": self.task})
        if any(task.space.shape != self.task.space.shape for task in self.tasks):
            raise InputError(
                "curriculum.stages changes the env's observations or actions. "
                "Let the stages change only its dynamics and rewards."
            )
        seed, self.cost = self.settings.seed, Cost()
        self.backend.setup(generator(seed, Stream.BACKEND), self.cost, folder)
        self._parts["encoding"].setup(self.task.space)
        self.policy.setup(self._parts["encoding"], generator(seed, Stream.POLICY))
        self.policy.attach(self.backend)
        self.bench = Bench(
            task=self.tasks[0],
            final_task=self.task,
            policy=self.policy,
            backend=self.backend,
            seed=seed,
            rng=generator(seed, Stream.OPTIMIZER),
            cost=self.cost,
            teacher=lambda: teacher(self),
        )
        self.optimizer.setup(self.bench)

    def resolved_config(self) -> Data:
        """The config with all that the components worked out, such as a map read from a file."""
        own = {
            key: value
            for key, value in dataclasses.asdict(self.settings).items()
            if value not in (None, {})
        }
        return own | {group: part.settings() for group, part in self._parts.items()}

    def names(self) -> dict[str, str]:
        return {group: part.name for group, part in self._parts.items() if group != "logger"}
