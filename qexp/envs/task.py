"""A Gymnasium environment with its names, its mark and the fast ways to simulate it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from gymnasium.spaces import Discrete
from pydantic import BeforeValidator, Field

from qexp.core.arrays import Data
from qexp.core.component import Component, Count, validate
from qexp.core.cost import Meter, TrainingMeter
from qexp.core.nested import flatten, with_values
from qexp.envs import model as models
from qexp.envs import naming
from qexp.envs.copies import MAX_COPIES, Copies, Witnessed
from qexp.envs.grid_world import GridWorld
from qexp.envs.recipe import Env, Recipe, Wrapping, changing_wrappers
from qexp.envs.simulation import Simulation, choose_simulation
from qexp.envs.space import Space

DEFAULT_STEP_LIMIT = 1000


def _spelt_out(wrappers: object) -> object:
    listed = wrappers if isinstance(wrappers, list) else [wrappers] if wrappers else []
    return [{"name": item} if isinstance(item, str) else item for item in listed]


@dataclass(kw_only=True, eq=False)
class Task(Component):
    """The option of the env group: what to make, and what to call its parts."""

    id: str
    kwargs: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    wrappers: Annotated[list[Wrapping], BeforeValidator(_spelt_out)] = field(default_factory=list)
    max_steps: Annotated[int, Field(ge=1, le=10**6, strict=True)] | None = None
    solved: float | None = None
    features: list[str] | None = None
    digits: dict[str, Count] | None = None
    ranges: list[tuple[float, float]] | None = None
    actions: list[str] | None = None
    action_levels: Annotated[int, Field(ge=2, le=1024, strict=True)] | None = None

    def abilities(self) -> frozenset[str]:
        return frozenset({"discrete observations"} if self.declared_space.discrete else ())

    def arguments(self) -> Data:
        """What the environment's constructor is given."""
        return self.kwargs

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """This task with other values for some of its keys."""
        values = with_values(self.settings(), flatten(changes))
        del values["_target_"]
        return validate(type(self), values, "env")

    @property
    def imports(self) -> list[str]:
        """The names through which making this env would import a module."""
        return [name for name in (self.id, *(item.name for item in self.wrappers)) if ":" in name]

    def join(self, space: Space, meter: TrainingMeter) -> None:
        """Become part of a run: speak its policy's space, and book steps on its meter."""
        self.space, self.meter = space, meter

    @cached_property
    def space(self) -> Space:
        return self.declared_space

    @cached_property
    def meter(self) -> TrainingMeter:
        return TrainingMeter()

    @cached_property
    def _registered(self) -> Recipe:
        return Recipe.registered(self.id, self.arguments(), self.attributes, self.wrappers)

    @cached_property
    def _sample(self) -> Env:
        return self._registered.make()

    @cached_property
    def own_limit(self) -> int | None:
        """The most steps of an episode, if the env or `max_steps` says."""
        env = self._sample.unwrapped
        if isinstance(env, GridWorld):
            return min(env.step_limit, self.max_steps or env.step_limit)
        return self.max_steps or self._registered.spec.max_episode_steps

    @property
    def step_limit(self) -> int:
        return self.own_limit or DEFAULT_STEP_LIMIT

    @cached_property
    def recipe(self) -> Recipe:
        return self._registered.limited_to(self.step_limit)

    def make(self, **options: Any) -> Env:
        """A Gymnasium env for an optimizer to step itself. Its steps count as training."""
        return Witnessed(self.recipe.make(**options), self.meter)

    def copies(self, meter: Meter, width: int = MAX_COPIES) -> Copies:
        """The real env as a batch env."""
        return Copies(self.recipe.make, self.space, meter, width)

    @cached_property
    def declared_space(self) -> Space:
        """The space as far as it is known without playing."""
        env, rows, digits = self._sample, self.map_rows, self.digits
        if digits is None and rows:
            digits = {"row": len(rows), "column": len(rows[0])}
        features = naming.named_features(env.observation_space, self.features, digits, self.ranges)
        return naming.with_actions(features, env.action_space, self.actions, self.action_levels)

    @property
    def has_unknown_ranges(self) -> bool:
        features = self.declared_space.features
        return not self.ranges and any(None in (each.low, each.high) for each in features)

    @cached_property
    def map_rows(self) -> list[str] | None:
        """The letters of a map whose cells are the observations."""
        cells = getattr(self._sample.unwrapped, "desc", None)
        states = getattr(self._sample.observation_space, "n", None)
        if not isinstance(self._sample.action_space, Discrete):
            return None
        if not isinstance(cells, np.ndarray) or cells.ndim != 2 or cells.size != states:
            return None
        return ["".join(row) for row in cells.astype(str)]

    @cached_property
    def model(self) -> models.Model | None:
        """The transition table, where it is known."""
        if changing_wrappers(self._sample):
            return None
        return models.model_of(self._sample.unwrapped, self.declared_space, self.step_limit)

    @cached_property
    def simulation(self) -> Simulation:
        real = self.copies(self.meter.aside, width=1)
        return choose_simulation(real, self.model is not None, self.step_limit)

    @cached_property
    def deterministic(self) -> bool:
        """Whether a state and action are known to have one outcome."""
        return self.model is not None and bool((self.model.chance.max(axis=2) == 1).all())

    @property
    def episodes_are_alike(self) -> bool:
        """Whether a policy plays the same episode whatever the seed."""
        return self.model is not None and self.deterministic and self.model.start.max() == 1

    @property
    def can_set_state(self) -> bool:
        return not changing_wrappers(self._sample) and models.has_table(self._sample.unwrapped)

    @cached_property
    def mark(self) -> float | None:
        """The return that counts as solved."""
        if self.solved is not None:
            return self.solved
        if self.model is not None:
            # The optimum may change its action as time runs out, which a policy here cannot.
            return self.model.optimum - 0.01 * abs(self.model.optimum)
        return self.recipe.spec.reward_threshold
