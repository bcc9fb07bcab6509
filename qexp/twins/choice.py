"""The options of the twin group that learn nothing: `auto` and `none`."""

import copy

from qexp.core.component import Component, configurable
from qexp.envs.playing.simulation import Simulation
from qexp.envs.task import Task
from qexp.optimizers.base import Optimizer


@configurable
class Automatic(Component):
    """Training plays a known transition model or a compiled copy of the env, where there is one."""

    def for_training(self, task: Task) -> Task:
        """Return the task as the trainer gets it."""
        return task

    def path(self, task: Task) -> str:
        """Return what plays the optimizer's episodes, as in `Simulation.path`."""
        return self.for_training(task).simulation.path

    def trainer(self, optimizer: Optimizer) -> Optimizer:
        """Return what the training loop steps, which is the optimizer or something around it."""
        return optimizer


@configurable
class NoTwin(Automatic):
    """Training steps the real env, and knows nothing of its model."""

    def for_training(self, task: Task) -> Task:
        if task.has_fixed_episodes:
            return task
        real = copy.copy(task)
        real.transition_model, real.reward_threshold = None, task.reward_threshold
        real.simulation = Simulation("gymnasium", f"twin={self.name} was chosen")
        return real
