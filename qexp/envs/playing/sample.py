"""What can be told about an env from one copy of it, without taking a step."""

from functools import cached_property

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.wrappers import TimeLimit

from qexp.core.notices import warn
from qexp.envs.playing.env_factory import UNREGISTERED, EnvFactory, is_builtin, layers_of
from qexp.envs.playing.transition_model import steps_by_its_transitions
from qexp.envs.playing.versions import EnvSnapshot
from qexp.envs.shipped.shipped_env import ShippedEnv


class EnvSample:
    """One copy of an env, with its wrappers but without qexp's step limit."""

    def __init__(self, registered: EnvFactory) -> None:
        #: The env with the step limit that it is registered with.
        self.registered = registered
        self._spec, self._make = registered.spec, registered.limited_to(None).make
        self.env = self._make()
        #: The unwrapped env, if it is one of qexp's that counts its own steps.
        self.shipped = self.env.unwrapped if isinstance(self.env.unwrapped, ShippedEnv) else None
        #: Whether the env was named by its class or function, and not by a Gymnasium id.
        self.is_unregistered = self._spec.namespace == UNREGISTERED

    @cached_property
    def has_random_map(self) -> bool:
        """Whether each copy draws a map of its own, as FrozenLake does when it is given none."""
        as_registered = not (self._spec.kwargs or self.is_unregistered)
        if as_registered or not steps_by_its_transitions(self.env.unwrapped):
            return False
        first, second = (getattr(env.unwrapped, "desc", 0) for env in (self.env, self._make()))
        return not np.array_equal(first, second)

    @property
    def is_builtin(self) -> bool:
        """Whether Gymnasium or qexp wrote the env, and a seed decides its episodes."""
        return is_builtin(self.env) and not self.has_random_map

    @cached_property
    def snapshot(self) -> EnvSnapshot:
        return EnvSnapshot(self.env, self._make)

    def map_rows(self) -> list[str] | None:
        """Return the rows of letters of a map whose cells are the observations, if there is one."""
        cells = getattr(self.env.unwrapped, "desc", None)
        states = getattr(self.env.observation_space, "n", None)
        if not (isinstance(self.env.action_space, Discrete) and isinstance(cells, np.ndarray)):
            return None
        is_map = cells.ndim == 2 and cells.size == states
        return ["".join(row) for row in cells.astype(str)] if is_map else None

    def step_limit(self, asked: list[int], preset: int | None) -> int | None:
        """Return the lowest limit on an episode's steps, or None if nothing sets one.

        The limits that the user has `asked` for replace the env file's `preset`, which replaces
        the env's own. A TimeLimit among the wrappers holds in any case.
        """
        usual = (
            preset
            or self._spec.max_episode_steps
            or (self.shipped.step_limit if self.shipped else None)
        )
        inner = (
            each._max_episode_steps for each in layers_of(self.env) if isinstance(each, TimeLimit)
        )
        limits: list[int | None] = [*asked] or [usual]
        limit: int | None = min(filter(None, [*limits, *inner]), default=None)
        if limit and asked and max(asked) > limit:
            warn(f"Episodes end after {limit} steps, not {max(asked)}: a lower limit is also set.")
        return limit
