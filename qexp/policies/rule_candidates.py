"""A generation of rule systems, ready to act."""

from dataclasses import dataclass

import numpy as np

from qexp.backends.base import GateBackend
from qexp.core.arrays import Array
from qexp.policies.base import Candidates
from qexp.quantum.diagrams import Diagrams
from qexp.quantum.rules import RuleSystems, choose


@dataclass(frozen=True)
class ClosedForms(Candidates):
    diagrams: Diagrams

    def __len__(self) -> int:
        return len(self.diagrams.spans)

    def take(self, which: Array) -> "ClosedForms":
        return ClosedForms(self.diagrams.take(which))

    def decide(self, features: Array) -> Array:
        return self.diagrams.decide(features)

    def identities(self) -> list[int]:
        return self.diagrams.fingerprints()


@dataclass(frozen=True)
class NoisyCircuits(Candidates):
    """Under shots or noise, every decision takes a circuit of its own."""

    systems: RuleSystems
    backend: GateBackend

    def __len__(self) -> int:
        return len(self.systems)

    def take(self, which: Array) -> "NoisyCircuits":
        return NoisyCircuits(self.systems.take(which), self.backend)

    def decide(self, features: Array) -> Array:
        each = [self.backend.expectations(self.systems, features, i) for i in range(len(self))]
        return choose(np.array(each))
