"""What the policies of soft rules (qrbs.py) and of sharp rules (rule_list.py) have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, cast

import numpy as np
from pydantic import Field

from qexp.backends.base import Backend, GateBackend
from qexp.core.arrays import Array
from qexp.core.component import Positive
from qexp.core.errors import InputError
from qexp.encodings.base import Encoding
from qexp.evaluation.candidates import Candidates
from qexp.policies.capabilities import BitGenome
from qexp.quantum.files import circuit_files

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: The kernels hold an action in one byte.
MAX_ACTIONS = 64


@dataclass(kw_only=True, eq=False)
class RulePolicy(BitGenome, ABC):
    """If-then rules that run as MCX gates. conf/policy/qrbs.yaml explains the keys."""

    max_rules: int
    conditions: Positive | None
    new_conditions: Annotated[int, Field(ge=1, le=512)]

    size_unit: ClassVar[str] = "rules"

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        if len(self.space.actions) > MAX_ACTIONS:
            raise InputError(
                f"policy={self.name} chooses among at most {MAX_ACTIONS} actions, and this "
                f"env has {len(self.space.actions):,}. Use policy=vqc, policy=mlp or policy=dqn."
            )

    def attach(self, backend: Backend) -> None:
        super().attach(backend)
        self._gate_backend = cast(GateBackend, backend)
        self._forget_derived()

    def _forget_derived(self) -> None:
        """Drop the cached properties, which the rules and the backend determine."""
        for name in ("wiring", "_on_backend"):
            vars(self).pop(name, None)

    def _known(self, features: Array) -> Array:
        """Return the features as the rules take them."""
        return features

    def decide(self, features: Array) -> Array:
        actions: Array = self.as_candidates().decide(self._known(features))[0]
        return actions

    @property
    @abstractmethod
    def _on_backend(self) -> Candidates:
        """The current rules, as one candidate that decides on the backend."""

    def decide_on_backend(self, features: Array) -> Array:
        actions: Array = self._on_backend.decide(self._known(features))[0]
        return actions

    @abstractmethod
    def to_circuit(self) -> "QuantumCircuit":
        """Return the circuit, whose parameters take `angles`. Inputs come before action qubits."""

    def exports(self) -> dict[str, str | bytes]:
        return circuit_files(self.to_circuit())

    def binding_cap(self) -> str | None:
        if self.size == self.max_rules:
            return f"The policy uses all of policy.max_rules={self.max_rules}."
        return None
