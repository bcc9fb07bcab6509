"""`rbm`, `dbm` and `qbm`, in which Q(s, a) is minus a Boltzmann machine's free energy.

The updates and their papers are in machines/cold.py for `td`, and machines/warm.py for `ddqn`.
"""

import json
from typing import ClassVar

import numpy as np

from qexp.backends.base import Backend
from qexp.core.arrays import Array, Data
from qexp.core.component import configurable
from qexp.core.errors import InputError
from qexp.encodings.base import Encoding
from qexp.envs.spaces.space import Space
from qexp.evaluation.candidates import Candidates, Deciders
from qexp.policies.machines.cold import ColdValues
from qexp.policies.machines.keys import OWN_KEYS, MachineKeys
from qexp.policies.machines.warm import WarmValues
from qexp.policies.vectors import ValueNetwork


@configurable
class BoltzmannMachine(MachineKeys, ValueNetwork):  # type: ignore[misc]
    """The policy, which hands its work to `ColdValues` or `WarmValues` by its `kind`.

    A cold machine keeps a Q-table of sampled values, and a warm one works each value out anew.
    """

    provides = frozenset({"state-action values"})
    needs: ClassVar[dict[str, str]] = {"encoding": "states", "backend": "spins"}

    def __post_init__(self) -> None:
        self._is_cold = self.kind == "cold"
        self._other_kinds_keys = OWN_KEYS["warm" if self._is_cold else "cold"]
        if not self._is_cold:
            self.needs = self.needs | {"encoding": "vectors"}  # type: ignore[misc]

    def settings(self) -> Data:
        return {k: v for k, v in super().settings().items() if k not in self._other_kinds_keys}

    def finds_best_action(self, space: Space) -> bool:
        controls = None if self._is_cold else space.controls
        return controls is not None and controls.countable

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        kind = ColdValues if self._is_cold else WarmValues
        self._values: ColdValues | WarmValues = kind(self, encoding, rng)
        self.model, self.weights = self._values.model, self._values.weights

    def attach(self, backend: Backend) -> None:
        super().attach(backend)
        self._values.attach(backend)
        self.model.attach(backend)

    def remeasure(self) -> None:
        self._values.remeasure()

    def keys_without_effect(self) -> dict[str, str]:
        reasons: dict[str, str] = {}
        if len(self.hidden) == 1:
            keys = "wiring", "coupling_scale", "coupling_rate"
            reasons |= dict.fromkeys(keys, "the machine has one hidden layer")
        if self.step == "plain":
            reasons["shared_rate"] = "policy.step is plain"
        if not self.transverse_field:
            reasons["replicas"] = "there is no transverse field"
        if self._is_cold or not self.q_function().annealer:
            reasons |= dict.fromkeys(("chill", "test_draws"), "no sampler draws the actions")
        return reasons | dict.fromkeys(self._other_kinds_keys, f"the machine is {self.kind}")

    def q_table(self) -> ColdValues:
        """Return what `td` trains, or raise InputError if the machine is warm."""
        if not isinstance(self._values, ColdValues):
            raise InputError("A warm machine has no Q-table. Use optimizer=ddqn.")
        return self._values

    @property
    def table(self) -> Array:
        """A cold machine's values [state, action]."""
        return self.q_table().table

    def q_function(self) -> WarmValues:
        """Return what `ddqn` trains, or raise InputError if the machine is cold."""
        if not isinstance(self._values, WarmValues):
            raise InputError("A cold machine is trained by optimizer=td. Leave policy.kind out.")
        return self._values

    @property
    def rate_scales(self) -> Array:
        return self.q_function().rate_scales

    @property
    def pass_size(self) -> int:
        return self.model.units

    def candidates(self, weights: Array) -> Candidates:
        return Deciders([self.q_function().deciders(own) for own in weights])

    def decide(self, features: Array) -> Array:
        return self._values.decide(features)

    def decide_on_backend(self, features: Array) -> Array:
        return self._values.decide_on_backend(features)

    def action_values(self, features: Array) -> Array | None:
        return self._values.action_values(features)

    @property
    def size(self) -> int:
        return self._values.size

    def parameters(self) -> Data:
        if self._is_cold:
            return self.q_table().parameters()
        return super().parameters() | {"centre": self.q_function().centre}

    def load(self, parameters: Data) -> None:
        if self._is_cold:
            self.q_table().load(parameters)
        else:
            super().load(parameters)
            self.q_function().centre[:] = parameters["centre"]

    def exports(self) -> dict[str, str | bytes]:
        """Export a dimod model. With clamped visible spins, its free energy is -reward_scale Q."""
        bqm = self._values.to_bqm()
        return {} if bqm is None else {"policy.bqm.json": json.dumps(bqm.to_serializable())}

    def source(self) -> str:
        return self._values.source()
