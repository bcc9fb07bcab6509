"""A task whose episodes are played in a learned twin, and the choice of that twin."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from qexp.core.arrays import Array
from qexp.core.cost import Meter
from qexp.core.errors import InputError
from qexp.envs.playing.checks import EnvChecks
from qexp.envs.playing.copies import MAX_COPIES
from qexp.envs.playing.recipe import Env
from qexp.envs.playing.simulation import Simulation
from qexp.envs.playing.transition_model import TransitionModel
from qexp.envs.playing.twin import Twin
from qexp.envs.task import Task
from qexp.evaluation.objective import fastest_batch
from qexp.twins import counts
from qexp.twins.evidence import Evidence
from qexp.twins.networks import Networks

#: A state is as novel as it is far from its so-manieth nearest neighbour.
NEIGHBOUR = 30


class Imagined(Task):
    """It has the real task's observations and actions, and no way to reach its env."""

    can_set_state = deterministic = False

    def __init__(
        self, real: Task, twin: Twin | TransitionModel, horizon: int, mark: float | None
    ) -> None:
        super().__init__(id=real.id, name=real.name)
        self.space = self.declared_space = real.space
        self.recipe, self.checks, self.own_limit, self.reward_threshold = (
            real.recipe,
            EnvChecks(),
            horizon,
            mark,
        )
        self.transition_model = twin if isinstance(twin, TransitionModel) else None
        path, compiled = ("table", None) if isinstance(twin, TransitionModel) else ("twin", twin)
        self.simulation = Simulation(path, "it was learned", compiled)

    def copies(self, meter: Meter, width: int = MAX_COPIES) -> Any:
        return fastest_batch(self, meter, width)

    def make(self, **options: Any) -> Env:
        raise InputError(
            "This optimizer steps a Gymnasium env itself, which a learned twin is not. Use "
            "twin=auto, or let it play through bench.objective()."
        )


class Twins(NamedTuple):
    """One model of the env, as two tasks."""

    #: It charges for doubt or, in a curious round, pays only for novelty.
    for_training: Imagined
    for_predicting: Imagined
    #: [member, weight] of the networks, if it has any.
    weights: Array | None = None


def counted(real: Task, evidence: Evidence) -> Twins:
    table, horizon = counts.Counts(evidence), evidence.horizon
    mark = table.model.optimum - 0.002 * abs(table.model.optimum)
    training = Imagined(real, table.model, horizon, mark)
    return Twins(training, Imagined(real, table.predictor(), horizon, None))


def of_networks(real: Task, evidence: Evidence, networks: Networks, caution: float) -> Twins:
    horizon, most = evidence.horizon, float(networks.rewards.max())
    # No policy can do better than to be paid the most at every step.
    ceiling = most * horizon if most > 0 else None
    training = Imagined(real, networks.twin(caution), horizon, ceiling)
    return Twins(training, Imagined(real, networks.twin(0), horizon, None), networks.weights)


def novelty(states: Array) -> Array:
    """How far each state lies from the others."""
    scaled = states / np.where(np.ptp(states, axis=0), states.std(axis=0), 1)
    some = scaled[:: 1 + len(scaled) // 2000]
    distances: Array = KDTree(some).query(scaled, [min(NEIGHBOUR, len(some))])[0][:, 0]
    return distances
