"""Tasks whose episodes are played in a learned model of the env."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from qexp.core.arrays import Array
from qexp.core.cost import Meter
from qexp.core.errors import InputError
from qexp.envs.playing.checks import EnvChecks
from qexp.envs.playing.copies import MAX_COPIES
from qexp.envs.playing.env_factory import Env
from qexp.envs.playing.simulation import Simulation
from qexp.envs.playing.transition_model import TransitionModel
from qexp.envs.playing.twin import Twin
from qexp.envs.task import Task
from qexp.evaluation.objective import fastest_batch

#: A state's novelty is its distance to the neighbour that has this rank.
NEIGHBOUR = 30


class ModelTask(Task):
    """Has the real task's observations and actions, and no way to reach its env.

    Args:
        real: The task that was modelled.
        horizon: The most steps of an episode.
        model: Plays the episodes.
        threshold: The return at which training in the model may stop, if one is known.
    """

    can_set_state = deterministic = False

    def __init__(
        self, real: Task, horizon: int, model: Twin | TransitionModel, threshold: float | None
    ) -> None:
        super().__init__(id=real.id, name=real.name)
        self.space = self.declared_space = real.space
        self.env_factory, self.checks = real.env_factory, EnvChecks()
        self.own_limit, self.reward_threshold = horizon, threshold
        if isinstance(model, TransitionModel):
            self.transition_model, self.simulation = model, Simulation("table", "it was learned")
        else:
            self.transition_model = None
            self.simulation = Simulation("twin", "it was learned", model)

    def copies(self, meter: Meter, width: int = MAX_COPIES) -> Any:
        return fastest_batch(self, meter, width)

    def make(self, **options: Any) -> Env:
        raise InputError(
            "This optimizer steps a Gymnasium env itself, which a learned twin is not. Use "
            "twin=auto, or let it play through bench.objective()."
        )


class ModelTasks(NamedTuple):
    """One learned model, as a task to train in and as a task that predicts real returns."""

    #: It is pessimistic wherever the model is uncertain.
    for_training: ModelTask
    for_predicting: ModelTask
    #: An ensemble's weights, as [member, weight].
    weights: Array | None = None
    #: Whether its rewards are those of `novelty`, so that its returns predict nothing.
    is_curious: bool = False


def novelty(states: Array) -> Array:
    """Return how far each row of `states` lies from the others, as an intrinsic reward."""
    scaled = states / np.where(np.ptp(states, axis=0), states.std(axis=0), 1)
    some = scaled[:: 1 + len(scaled) // 2000]
    distances: Array = KDTree(some).query(scaled, [min(NEIGHBOUR, len(some))])[0][:, 0]
    return distances
