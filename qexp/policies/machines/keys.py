"""The keys of `rbm`, `dbm` and `qbm`."""

from typing import Annotated, Literal

from pydantic import Field

from qexp.core.component import Component, Count, NonNegative, Positive, configurable
from qexp.models.boltzmann import Boltzmann
from qexp.quantum.mean_field import Spins

#: The keys that only one kind of machine has a use for.
OWN_KEYS = {
    "cold": ("units", "step", "shared_rate", "reward_scale", "batch"),
    "warm": ("hidden_bias", "action_rate", "coupling_rate", "chill", "test_draws"),
}


@configurable
class MachineKeys(Component):
    """The settings of a Boltzmann machine, which the files in conf/policy explain."""

    kind: Literal["cold", "warm"] = "cold"
    hidden: Annotated[list[Count], Field(min_length=1)]
    wiring: Literal["all", "layered"]
    beta: Annotated[float, Field(ge=1e-3, le=100)]
    transverse_field: Annotated[float, Field(ge=1e-6, le=10)] | None = None
    replicas: Annotated[int, Field(ge=2)] | None = None
    state_scale: Positive
    action_scale: Positive
    coupling_scale: Positive

    units: Literal["binary", "spin"] = "binary"
    step: Literal["scaled", "plain"] = "scaled"
    shared_rate: NonNegative = 0.05
    reward_scale: Positive = 1
    batch: Annotated[int, Field(ge=1, le=1000)] = 16

    hidden_bias: float = 0
    action_rate: NonNegative = 0.5
    coupling_rate: NonNegative = 0.05
    chill: Annotated[float, Field(ge=1, le=1000)] = 40
    test_draws: Annotated[int, Field(ge=1, le=1000)] = 16

    def machine(self, states: int, actions: int) -> Boltzmann:
        """Build the model, with so many visible units for the state and for the action."""
        field = self.transverse_field or 0
        spins = Spins(self.beta, field, (self.replicas or 2) if field else 1)
        return Boltzmann(states, actions, self.hidden, self.wiring == "layered", spins)
