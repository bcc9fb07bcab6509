"""A Gymnasium environment with its names, its mark and the fast ways to simulate it."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.wrappers import TimeLimit
from pydantic import BeforeValidator, Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Component, Count, validate
from qexp.core.cost import Meter, TrainingMeter
from qexp.core.errors import InputError
from qexp.core.given import name_and_digest
from qexp.core.nested import merged
from qexp.core.notices import warn
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.playing import transition_model as models
from qexp.envs.playing.batch import BatchEnv
from qexp.envs.playing.checks import EnvChecks, observe
from qexp.envs.playing.copies import MAX_COPIES, Copies, Metered
from qexp.envs.playing.recipe import (
    UNREGISTERED,
    Env,
    LaidOut,
    Recipe,
    Wrapping,
    is_stock,
    layers_of,
)
from qexp.envs.playing.rows import Rows
from qexp.envs.playing.simulation import Simulation, choose_simulation
from qexp.envs.playing.versions import VALUE, Holdings, file_digests
from qexp.envs.spaces import naming
from qexp.envs.spaces.action_ranges import within_ranges
from qexp.envs.spaces.space import Space
from qexp.envs.thresholds import Shipped, departure

DEFAULT_STEP_LIMIT = 1000
KNOWN_OUTCOMES = "a known table with one outcome for each move"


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
    shipped: Shipped | None = None
    features: list[str] | None = None
    digits: dict[str, Count] | None = None
    ranges: list[tuple[float, float]] | None = None
    actions: list[str] | None = None
    action_levels: Annotated[int, Field(ge=2, le=1024, strict=True)] | None = None
    action_ranges: list[tuple[float, float]] | None = None

    def abilities(self) -> frozenset[str]:
        space = self.declared_space
        continuous = space.controls and space.controls.continuous
        offered = {
            "discrete observations": space.discrete,
            "continuous actions": continuous,
            KNOWN_OUTCOMES: self.deterministic,
        }
        return self.provides | {name for name, holds in offered.items() if holds}

    def keys_without_effect(self) -> dict[str, str]:
        space, idle = self.space, {}
        if space.discrete:
            idle["ranges"] = "all features are discrete"
        if not space.controls or all(part.discrete for part in space.controls.parts):
            idle |= dict.fromkeys(["action_levels", "action_ranges"], "no action is continuous")
        elif not space.actions:
            idle["action_levels"] = "the policy sets the continuous actions itself"
        return idle

    def arguments(self) -> Data:
        """What the environment's constructor is given."""
        return self.kwargs

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """This task with other values for some of its keys."""
        values = merged(self.settings(), changes)
        if "solved" in changes and self.shipped:
            values["shipped"]["solved"] = None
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
        return self._registered.limited_to(None).make()

    @cached_property
    def own_limit(self) -> int | None:
        """The most steps of an episode, if the env or the config says."""
        env, argument = self._sample, self.kwargs.get("max_episode_steps")
        if argument is not None and (type(argument) is not int or argument < 1):
            raise InputError(f"env.kwargs.max_episode_steps={argument} must be a whole number.")
        preset = self.shipped and self.shipped.max_steps == self.max_steps
        asked = [limit for limit in (None if preset else self.max_steps, argument) if limit]
        counted = env.unwrapped.step_limit if isinstance(env.unwrapped, LaidOut) else None
        usual = self.max_steps or self._registered.spec.max_episode_steps or counted
        inner = [
            layer._max_episode_steps for layer in layers_of(env) if isinstance(layer, TimeLimit)
        ]
        limits = [*(asked or ([usual] if usual else [])), *inner]
        limit: int | None = min(limits, default=None)
        if limit and asked and max(asked) > limit:
            warn(f"Episodes end after {limit} steps, not {max(asked)}: a lower limit is also set.")
        return limit

    @property
    def step_limit(self) -> int:
        return self.own_limit or DEFAULT_STEP_LIMIT

    @cached_property
    def recipe(self) -> Recipe:
        recipe = self._registered.limited_to(self.step_limit)
        if not isinstance(self._sample.unwrapped, LaidOut):
            return recipe
        arguments = recipe.spec.kwargs | {"max_steps": self.step_limit}
        return dataclasses.replace(recipe, spec=dataclasses.replace(recipe.spec, kwargs=arguments))

    def episode_seeds(self, seed: int, stream: Stream, count: int, draw: int = 0) -> Array:
        """Seeds for about `count` episodes."""
        return episode_seeds(seed, stream, count, draw)

    @property
    def dataset(self) -> Rows | None:
        """The table whose rows are the episodes, where they can be scored without the env."""
        return None

    @property
    def examples(self) -> tuple[Array, Array] | None:
        """Features [row, feature] with their right actions [row], if training may know them."""
        return self.dataset.examples(self.space) if self.dataset else None

    @property
    def has_fixed_episodes(self) -> bool:
        """Whether episodes come from a fixed set, as a dataset's rows do.

        A policy can then overfit them, they are cheap to play, and a test plays all of its own.
        """
        return self.dataset is not None

    finite = has_fixed_episodes

    def test_scores(self, returns: Array) -> tuple[Data, Data]:
        """Compute the scores that are particular to this kind of task.

        Args:
            returns: The return of each test episode.

        Returns:
            What to add to `test` in result.json, and what to add to its top level.
        """
        return {}, {}

    def make(self, **options: Any) -> Env:
        """A Gymnasium env for an optimizer to step itself. Its steps count as training."""
        return Metered(self.recipe.make(**options), self.meter)

    def copies(self, meter: Meter, width: int = MAX_COPIES) -> Copies:
        """The real env as a batch env, with one slot unless its copies are independent."""
        fitting = width if width == 1 or self.checks.independent else 1
        return Copies(self.recipe.make, self.space, meter, fitting, self.meter.note_info)

    @cached_property
    def dry_run_hook(self) -> Callable[["Task", BatchEnv], BatchEnv] | None:
        """A dry run, which estimates a run's cost, sets this to watch or replace batch envs."""
        return None

    def for_dry_run(self, batch: BatchEnv) -> BatchEnv:
        """Pass a batch env through `dry_run_hook`. Do so wherever decisions reach a backend."""
        return self.dry_run_hook(self, batch) if self.dry_run_hook else batch

    def staged(self, batch: BatchEnv) -> BatchEnv:
        return self.for_dry_run(batch)

    def set_stage(self, stage: Callable[["Task", BatchEnv], BatchEnv]) -> None:
        self.dry_run_hook = stage

    @property
    def _is_unregistered(self) -> bool:
        return self._registered.spec.namespace == UNREGISTERED

    @property
    def is_given(self) -> bool:
        """Whether it was handed over in Python, so that no other process can make it."""
        return name_and_digest(self.id) is not None

    @property
    def is_stock(self) -> bool:
        return is_stock(self._sample) and not self._draws_its_map

    @cached_property
    def _draws_its_map(self) -> bool:
        as_registered = not (self._registered.spec.kwargs or self._is_unregistered)
        if as_registered or not models.has_table(self._sample.unwrapped):
            return False
        first, second = (
            getattr(env.unwrapped, "desc", 0) for env in (self._sample, self._registered.make())
        )
        return not np.array_equal(first, second)

    @property
    def is_own(self) -> bool:
        """Whether a user's code has a part in it, so that its config does not say all about it."""
        return self._is_unregistered or not self.is_stock

    @cached_property
    def _holdings(self) -> Holdings:
        return Holdings(self._sample, self._registered.limited_to(None).make)

    @cached_property
    def checks(self) -> EnvChecks:
        if not self.is_own:
            return EnvChecks()
        # It is looked at before the trial, which then shows what playing changes.
        _ = self._holdings
        copies = Copies(self.recipe.make, self.declared_space, self.meter.aside, width=2)
        # The trials of all stages leave most of the steps that steer nothing to the curve.
        steps = self.meter.aside_share / 3 * (self.meter.budget.env_steps or math.inf)
        found = observe(copies, steps - self.meter.cost.curve_steps)
        if self._draws_its_map or not found.repeatable:
            cause = (
                "each copy draws its own map"
                if self._draws_its_map
                else "it draws from elsewhere, or remembers earlier episodes"
            )
            warn(
                f"The seed does not decide this env's episodes: {cause}. So they are played one "
                "after another, the test may repeat training episodes, and a run may not repeat."
            )
            return dataclasses.replace(found, repeatable=False, independent=False, digest=None)
        return found

    @property
    def source_digests(self) -> dict[str, str | None]:
        """Of all that makes the env what it is, besides its config. No step is taken."""
        if not self.is_own:
            return {}
        # An env's registration says these, and the env itself does not hold them.
        limits = {
            f"{VALUE}the step limit": str(self.step_limit),
            f"{VALUE}the reward threshold": str(self._registered.spec.reward_threshold),
        }
        return {**file_digests(self._sample), **self._holdings.digests(), **limits}

    @cached_property
    def declared_space(self) -> Space:
        """The space as far as it is known without playing."""
        env, rows, digits = self._sample, self.map_rows, self.digits
        if digits is None and rows:
            digits = {"row": len(rows), "column": len(rows[0])}
        own = env.unwrapped if isinstance(env.unwrapped, LaidOut) and self.is_stock else LaidOut
        names, actions = self.features or own.feature_names, self.actions or own.action_names
        features = naming.named_features(env.observation_space, names, digits, self.ranges)
        space = naming.with_actions(features, env.action_space, actions, self.action_levels)
        return within_ranges(space, self.action_ranges)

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
    def transition_model(self) -> models.TransitionModel | None:
        """The transition table, where it is known."""
        if not self.is_stock:
            return None
        return models.model_of(self._sample.unwrapped, self.declared_space, self.step_limit)

    @cached_property
    def simulation(self) -> Simulation:
        real = self.copies(self.meter.aside, width=1)
        return choose_simulation(
            real, self.transition_model is not None, self.checks.masked, self.step_limit
        )

    @cached_property
    def deterministic(self) -> bool:
        """Whether a state and action are known to have one outcome."""
        return self.transition_model is not None and bool(
            (self.transition_model.chance.max(axis=2) == 1).all()
        )

    @property
    def episodes_are_alike(self) -> bool:
        """Whether a policy plays the same episode whatever the seed."""
        return (
            self.transition_model is not None
            and self.deterministic
            and self.transition_model.start.max() == 1
        )

    @property
    def return_bounds(self) -> tuple[float, float] | None:
        """The least and the greatest return that an episode can have, where they are known."""
        return self.transition_model.return_bounds if self.transition_model else None

    @property
    def can_set_state(self) -> bool:
        return self.is_stock and models.has_table(self._sample.unwrapped)

    @cached_property
    def departure(self) -> str | None:
        """What makes this another task than the shipped or the registered one, if anything."""
        is_own = self._is_unregistered or isinstance(self._sample.unwrapped, LaidOut)
        if is_own and not self.shipped:
            return None
        return departure(self.recipe, self.own_limit, self.shipped or Shipped(id=self.id))

    @property
    def _preset_threshold(self) -> float | None:
        """A mark that came with the env, and not from the user."""
        if self.solved is None:
            return None if self.transition_model else self.recipe.spec.reward_threshold
        return self.solved if self.shipped and self.shipped.solved == self.solved else None

    @cached_property
    def reward_threshold(self) -> float | None:
        """The return that counts as solved."""
        preset = self._preset_threshold
        if preset is None and self.solved is not None:
            return self.solved
        if preset is not None and not self.departure:
            return preset
        if self.transition_model is None or self.transition_model.is_trivial:
            return None
        # The optimum may change its action as time runs out, which a policy here cannot.
        return self.transition_model.optimum - 0.01 * abs(self.transition_model.optimum)

    @property
    def threshold_note(self) -> str | None:
        if self._preset_threshold is None or not self.departure:
            return None
        return (
            f"the mark of {self._preset_threshold:g} no longer applies, "
            f"since {self.departure} changed"
        )
