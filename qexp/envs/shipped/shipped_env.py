"""What qexp's own envs have in common."""

from abc import abstractmethod
from typing import Any

import gymnasium

from qexp.core.arrays import Data

#: Gymnasium's observation, reward, terminated, truncated and info.
StepResult = tuple[Any, float, bool, bool, Data]


class ShippedEnv(gymnasium.Env[Any, Any]):
    """An env whose arguments define the task, as a map does.

    Its registration therefore sets neither a reward threshold nor a step limit. It has a
    `step_limit` of its own, which its argument `max_steps` overrules.
    """

    step_limit: int
    feature_names: list[str] | None = None
    action_names: list[str] | None = None
    _steps = 0

    def reset(self, *, seed: int | None = None, options: Data | None = None) -> tuple[Any, Data]:
        super().reset(seed=seed)
        self._steps = 0
        return self._start_episode(), self._info()

    @abstractmethod
    def _start_episode(self) -> Any:
        """Set the state with which an episode begins, and return its observation."""

    def _info(self) -> Data:
        return {}

    def _count_step(self) -> bool:
        """Count a step, and return whether the episode has reached the step limit."""
        self._steps += 1
        return self._steps >= self.step_limit
