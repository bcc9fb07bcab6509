"""Building a run's components from its config, and the one check that they fit together."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from qexp.backends.base import Backend
from qexp.core.arrays import Data
from qexp.core.component import Component, build, refuse_imports, validate
from qexp.core.cost import TrainingMeter
from qexp.core.errors import InputError
from qexp.core.nested import merged
from qexp.core.seeds import Stream, generator
from qexp.curricula.base import Curriculum
from qexp.encodings.base import Encoding
from qexp.envs.playing.probing import PROBE_STEPS, loosely_bounded, random_play, with_ranges_of
from qexp.envs.spaces.action_ranges import check_action_ranges
from qexp.envs.spaces.naming import as_choice
from qexp.envs.spaces.space import Space
from qexp.envs.task import Task
from qexp.experiment.datasets.history import history_of
from qexp.experiment.schema import RunConfig
from qexp.optimizers.base import Bench, Optimizer
from qexp.optimizers.schedule import Schedule
from qexp.policies.base import Policy
from qexp.tracking.base import Logger
from qexp.twins.choice import Automatic

GROUPS: dict[str, Any] = {
    "env": Task,
    "encoding": Encoding,
    "policy": Policy,
    "optimizer": Optimizer,
    "backend": Backend,
    "curriculum": Curriculum,
    "twin": Automatic,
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
        if not trust:
            refuse_imports(task, "env")
    return tasks


class Parts:
    """A run's components. Making them checks that they fit, and steps no env."""

    def __init__(self, config: Data, folder: Path, trust: bool) -> None:
        self.settings = validate(RunConfig, config)
        self.folder, self.trust = folder, trust
        self._parts = {
            each: build_part(each, getattr(self.settings, each), trust) for each in GROUPS
        }
        self.encoding: Encoding = self._parts["encoding"]
        self.policy: Policy = self._parts["policy"]
        self.optimizer: Optimizer = self._parts["optimizer"]
        self.backend: Backend = self._parts["backend"]
        self.curriculum: Curriculum = self._parts["curriculum"]
        self.twin: Automatic = self._parts["twin"]
        #: What the training loop steps, which is the optimizer or something around it.
        self.trainer = self.twin.trainer(self.optimizer)
        self.logger: Logger = self._parts["logger"]
        self.tasks = stage_tasks(self.curriculum, self._parts["env"], trust)
        self.task = self.tasks[-1]
        teacher = None if self.settings.teacher else self.optimizer.teacher_source
        self._history = history_of(self.tasks, folder, self.settings.init, teacher)
        check_fit(self._parts | {"env": self.task})
        for task in self.tasks:
            if difference := self.task.declared_space.difference(task.declared_space):
                raise InputError(
                    f"curriculum.stages gives the env {difference}. "
                    "Let the stages change only its dynamics and rewards."
                )
        self.meter = TrainingMeter(budget=self.settings.budget)
        self.meter.aside_share = self.settings.evaluation.curve_share
        for task in self.tasks:
            task.meter = self.meter
        self.cost = self.meter.cost
        self._episode_length: float = self.task.step_limit

    @property
    def declared_space(self) -> Space:
        """The final task's, with a list of actions if the policy or the optimizer needs one."""
        if self.policy.finds_best_action(self.task.declared_space):
            return self.task.declared_space
        for group in ("policy", "optimizer"):
            if (part := self._parts[group]).finite_choice:
                return as_choice(self.task.declared_space, f"{group}={part.name}")
        return self.task.declared_space

    def probe(self, space: Space | None) -> Space:
        """Play at random for what the env does not declare. A given `space` keeps its ranges."""
        if self._history:
            return self.declared_space
        if space is None and not self.task.action_ranges:
            check_action_ranges(
                self.task.declared_space, self.optimizer.name, self.optimizer.finds_scale
            )
        task, limit = self.task, self.settings.budget.env_steps
        unknown = space is None and not task.ranges
        space = space or self.declared_space
        for_ranges = unknown and loosely_bounded(task.checks.seen, space)
        if for_ranges or (limit and task.own_limit is None):
            task.join(space, self.meter)
            steps = min(PROBE_STEPS, (limit or 10 * PROBE_STEPS) // 10)
            seen, episodes = random_play(task.copies(self.meter, width=1), steps)
            self._episode_length = task.own_limit or max(1, steps / episodes)
            return with_ranges_of(seen, space) if for_ranges else space
        return space

    def set_up_policy(self, space: Space) -> None:
        seed = self.settings.seed
        for task in self.tasks:
            task.join(space, self.meter)
        self.backend.setup(generator(seed, Stream.BACKEND), self.cost, self.folder)
        self.encoding.setup(space)
        self.policy.setup(self.encoding, generator(seed, Stream.POLICY))
        self.policy.attach(self.backend)

    def set_up_optimizer(self, teacher: Callable[[], Policy], warm: bool) -> None:
        #: Each stage's task as the trainer gets it.
        self.training_tasks = list(map(self.twin.for_training, self.tasks))
        self.bench = Bench(
            task=self.training_tasks[0],
            final_task=self.training_tasks[-1],
            policy=self.policy,
            backend=self.backend,
            seed=self.settings.seed,
            rng=generator(self.settings.seed, Stream.OPTIMIZER),
            meter=self.meter,
            schedule=Schedule(0),
            teacher=teacher,
            warm=warm,
            episode_length=self._episode_length,
        )
        self.trainer.setup(self.bench)
        self.bench.schedule.total = self.trainer.iterations
        self._optimizer_settings = self.optimizer.settings()
        changes = [stage.optimizer for stage in self.curriculum.stages]
        keys = {key for each in changes for key in each}
        #: For each stage, its value of every optimizer key that any stage sets.
        self.stage_values = [self._optimizer_values(each, keys) for each in changes]

    def _optimizer_values(self, changes: Data, keys: set[str]) -> Data:
        for key in {"iterations", "name", "_target_", *self.optimizer.fixed_keys} & changes.keys():
            raise InputError(
                f"curriculum.stages sets optimizer.{key}, which holds for a whole run. "
                f"Set it outside the stages, as optimizer.{key}=..."
            )
        if not keys:
            return {}
        node = merged(self._optimizer_settings, changes)
        try:
            changed = build_part("optimizer", node, trust=True)
        except InputError as error:
            raise InputError(f"In curriculum.stages, {error}") from None
        return {key: getattr(changed, key, None) for key in keys}

    def save_task(self) -> Space:
        """Write what the folder keeps of the task, and give the space for its checkpoint."""
        if self._history:
            self._history.save()
        # A resumed run finds its categories and ranges in the table again.
        return self.policy.space.for_storage(uses={})

    def keep_going(self) -> None:
        """Turn the optimizer's early stop off, if it has one."""
        if "early_stop" in self._optimizer_settings:
            vars(self.optimizer)["early_stop"] = self._optimizer_settings["early_stop"] = False

    def resolved_config(self) -> Data:
        """The config with all that the components worked out, such as a map read from a file."""
        own = dataclasses.asdict(self.settings)
        own["budget"] = {key: value for key, value in own["budget"].items() if value is not None}
        own = {key: value for key, value in own.items() if value not in (None, {}, [])}
        groups = {group: part.settings() for group, part in self._parts.items()}
        return own | groups | {"optimizer": self._optimizer_settings}

    def binding_caps(self) -> list[str]:
        return [cap for part in self._parts.values() if (cap := part.binding_cap())]

    def names(self) -> dict[str, str]:
        return {group: part.name for group, part in self._parts.items() if group != "logger"}
