"""A Gymnasium environment with its names, its mark and the fast ways to simulate it."""

import dataclasses
import inspect
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Component, Count, validate
from qexp.core.errors import InputError, describe, install_advice
from qexp.core.nested import flatten, with_values
from qexp.envs import model as models
from qexp.envs.grid_world import GridWorld
from qexp.envs.space import (
    MAX_ACTIONS,
    MAX_FEATURES,
    Feature,
    Space,
    features_of,
    split_digits,
)

if TYPE_CHECKING:
    from qexp.envs.twins import Twin

Env = gymnasium.Env[Any, Any]
DEFAULT_STEP_LIMIT = 1000


@dataclass(kw_only=True, eq=False)
class Task(Component):
    id: str
    kwargs: dict[str, Any] = field(default_factory=dict)
    max_steps: Annotated[int, Field(ge=1, le=10**6, strict=True)] | None = None
    solved: float | None = None
    features: list[str] | None = None
    digits: dict[str, Count] | None = None
    ranges: list[tuple[float, float]] | None = None
    actions: list[str] | None = None

    def abilities(self) -> frozenset[str]:
        return frozenset({"discrete observations"} if self.space.discrete else ())

    def arguments(self) -> Data:
        """What the environment's constructor is given."""
        return self.kwargs

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """This task with other values for some of its keys."""
        values = with_values(self.settings(), flatten(changes))
        del values["_target_"]
        return validate(type(self), values, "env")

    @cached_property
    def _sample(self) -> Env:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "builtin type", DeprecationWarning)
                env = gymnasium.make(self.id, disable_env_checker=True, **self.arguments())
        except InputError:
            raise
        except gymnasium.error.DependencyNotInstalled as error:
            advice = install_advice("box2d") if "Box2D" in str(error) else error
            raise InputError(f"{self.id} needs another package. {advice}") from error
        except Exception as error:
            raise InputError(
                f"Gymnasium cannot make {self.id} ({describe(error)}). Check env.id and env.kwargs."
            ) from error
        _check_switches(type(env.unwrapped), self.kwargs)
        return env

    @cached_property
    def step_limit(self) -> int:
        assert self._sample.spec is not None
        env = self._sample.unwrapped
        registered = self._sample.spec.max_episode_steps or DEFAULT_STEP_LIMIT
        if isinstance(env, GridWorld):
            return min(env.step_limit, self.max_steps or env.step_limit)
        return self.max_steps or registered

    @cached_property
    def spec(self) -> EnvSpec:
        """All that another process needs to make this environment."""
        assert self._sample.spec is not None
        return dataclasses.replace(self._sample.spec, max_episode_steps=self.step_limit)

    def make(self, **options: Any) -> Env:
        return gymnasium.make(self.spec, **options)

    @cached_property
    def space(self) -> Space:
        choices = self._sample.action_space
        if not isinstance(choices, spaces.Discrete) or not 2 <= choices.n <= MAX_ACTIONS:
            raise InputError(
                f"{self.id} has the actions {choices}, but qexp needs discrete actions, 2 to "
                f"{MAX_ACTIONS} of them. Choose another env, or wrap it in DiscretizeAction."
            )
        first = int(choices.start)
        actions = self.actions or [f"action {first + index}" for index in range(choices.n)]
        _check_length("actions", actions, int(choices.n))
        space = Space(tuple(self._named_features()), tuple(actions), first)
        return dataclasses.replace(space, features=tuple(self._with_usual_ranges(space)))

    def _named_features(self) -> list[Feature]:
        features = list(features_of(self._sample.observation_space))
        if not 1 <= len(features) <= MAX_FEATURES:
            raise InputError(
                f"{self.id} has {len(features)} features, and qexp takes 1 to {MAX_FEATURES}. "
                "Wrap the env so that it gives fewer."
            )
        if digits := self.place_values():
            features = [*split_digits(features[0], digits), *features[1:]]
        names = self.features or [feature.name for feature in features]
        _check_length("features", names, len(features))
        _check_order(names, features)
        return [dataclasses.replace(f, name=name) for f, name in zip(features, names, strict=True)]

    def place_values(self) -> dict[str, int] | None:
        """How a Discrete observation splits into features: by `digits`, or by the env's map."""
        rows = self.map_rows
        if self.digits is None and rows:
            return {"row": len(rows), "column": len(rows[0])}
        return self.digits

    @cached_property
    def map_rows(self) -> list[str] | None:
        """The letters of a map whose cells are the observations."""
        cells = getattr(self._sample.unwrapped, "desc", None)
        states = getattr(self._sample.observation_space, "n", None)
        if not isinstance(cells, np.ndarray) or cells.ndim != 2 or cells.size != states:
            return None
        return ["".join(row) for row in cells.astype(str)]

    def _with_usual_ranges(self, space: Space) -> list[Feature]:
        if self.ranges is not None:
            _check_length("ranges", self.ranges, len(space.features))
            if any(low >= high for low, high in self.ranges):
                raise InputError("Each of env.ranges must be [low, high] with low below high.")
        unbounded = any(None in (feature.low, feature.high) for feature in space.features)
        seen = self._random_play(space) if unbounded and not self.ranges else None
        features = []
        for index, feature in enumerate(space.features):
            if feature.discrete:
                low, high = feature.usual
            elif self.ranges:
                low, high = self.ranges[index]
            elif feature.low is not None and feature.high is not None:
                low, high = feature.low, max(feature.high, feature.low + 1e-6)
            else:
                assert seen is not None
                middle, reach = seen[:, index].mean(), 3 * seen[:, index].std() or 1.0
                low, high = (float(f"{middle + side * reach:.6g}") for side in (-1, 1))
            features.append(dataclasses.replace(feature, usual=(low, high)))
        return features

    def _random_play(self, space: Space, steps: int = 1000) -> Array:
        env = self.make()
        env.action_space.seed(0)
        seen = [space.read([env.reset(seed=0)[0]])]
        for _ in range(steps):
            observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
            seen.append(space.read([env.reset()[0] if terminated or truncated else observation]))
        finite: Array = np.nan_to_num(np.concatenate(seen), posinf=0, neginf=0)
        return finite

    @cached_property
    def model(self) -> models.Model | None:
        """The transition table, where it is known."""
        if self.spec.additional_wrappers:
            return None
        return models.model_of(self._sample.unwrapped, self.space, self.step_limit)

    @cached_property
    def twin(self) -> "Twin | None":
        """The compiled copy of the dynamics. It steps aside when any argument is changed."""
        from qexp.envs.twins import TWINS

        if self.spec.kwargs or self.spec.additional_wrappers:
            return None
        return TWINS.get(str(self.spec.entry_point))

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
        return not self.spec.additional_wrappers and models.has_table(self._sample.unwrapped)

    @cached_property
    def mark(self) -> float | None:
        """The return that counts as solved."""
        if self.solved is not None:
            return self.solved
        if self.model is not None:
            # The optimum may change its action as time runs out, which a policy here cannot.
            return self.model.optimum - 0.01 * abs(self.model.optimum)
        return self.spec.reward_threshold


def _check_length(key: str, values: list[Any], expected: int) -> None:
    if len(values) != expected:
        raise InputError(
            f"env.{key} has {len(values)} entries, but this env needs {expected}. "
            f"Correct it, or set env.{key}=null."
        )


def _check_order(names: list[str], features: list[Feature]) -> None:
    """Gymnasium may sort a Dict's keys, and names in the source's order would then mislabel."""
    keys = [feature.name.lower() for feature in features]
    for name, key, feature in zip(names, keys, features, strict=True):
        if name.lower() in set(keys) - {key} and any(isinstance(s, str) for s in feature.path):
            raise InputError(
                f"env.features gives the name {name} to {feature.name}. List them in the "
                f"observation's order: {', '.join(feature.name for feature in features)}."
            )


def _check_switches(kind: type, arguments: Data) -> None:
    """An env would take any text, even "no", for true."""
    for name, parameter in inspect.signature(kind).parameters.items():
        if isinstance(parameter.default, bool) and isinstance(arguments.get(name), str):
            raise InputError(f"env.kwargs.{name}={arguments[name]} is text. Write true or false.")
