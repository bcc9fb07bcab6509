"""The keys that describe noise, which both of its simulators take."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

from qexp.backends.simulators.noise import Noise, Relaxation
from qexp.backends.simulators.own_noise import OwnNoise
from qexp.backends.transpiled.forms import Logical, fake_device
from qexp.backends.transpiled.scheduling import Durations
from qexp.backends.transpiled.transpiling import Transpiling
from qexp.core.component import NonNegative, Positive, Share, configurable
from qexp.core.errors import InputError
from qexp.core.given import name_and_digest

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

_DURATIONS = ("one_qubit_seconds", "two_qubit_seconds")
_RATES = ("gate_error", "one_qubit_share", "readout_error", "t1", "t2")
#: A longer t1 or t2 was surely meant in microseconds.
_LONGEST_SECONDS = 10


@configurable
class WithNoise(Transpiling):
    """A backend that simulates noise. conf/backend/shared/noise.yaml explains its keys."""

    gate_error: Share
    one_qubit_share: Share
    readout_error: Share
    device: str | None
    t1: Positive | None = None
    t2: Positive | None = None
    one_qubit_seconds: NonNegative = 35e-9
    two_qubit_seconds: NonNegative = 300e-9
    noise_model: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("t1", "t2"):
            if (seconds := getattr(self, key) or 0) >= _LONGEST_SECONDS:
                raise InputError(
                    f"backend.{key}={seconds:g} is in seconds. For so many "
                    f"microseconds, write backend.{key}={seconds:g}e-6."
                )
        if self.t1 and self.t2 and self.t2 > 2 * self.t1:
            raise InputError(f"backend.t2 can be at most twice backend.t1, which is {self.t1:g}.")

    @property
    def imports(self) -> list[str]:
        source = self.noise_model
        return [source] if source and not name_and_digest(source) else []

    @cached_property
    def qiskit_backend(self) -> Any:
        return fake_device(self.device) if self.device else None

    def keys_without_effect(self) -> dict[str, str]:
        for key in ("noise_model", "device"):
            if getattr(self, key):
                uses_durations = self._own and self._own.uses_duration_keys
                idle = _RATES if uses_durations else (*_RATES, *_DURATIONS)
                return dict.fromkeys(idle, f"backend.{key} brings its own noise")
        unused = () if self.t1 or self.t2 else _DURATIONS
        return dict.fromkeys(unused, "there is no backend.t1 or backend.t2")

    def check_device(self, qubits: int) -> None:
        """Check the noise model's width too.

        Since set-up calls this, a faulty model fails early.
        """
        super().check_device(qubits)
        if self._own and (target := self.noise.durations.target) and qubits > target.num_qubits:
            raise InputError(
                f"The circuits need {qubits} qubits, and backend.noise_model was made from a "
                f"device with {target.num_qubits}. Make it from a larger one."
            )

    @property
    def searched_qubits(self) -> int:
        most = super().searched_qubits
        if self._own and (target := self.noise.durations.target):
            return min(most, int(target.num_qubits))
        return most

    @property
    def rz_is_free(self) -> bool:
        return "rz" not in self.noise.names

    @property
    def _durations(self) -> Durations:
        if self.qiskit_backend:
            return Durations.of_device(self.qiskit_backend.target)
        return Durations(self.one_qubit_seconds, self.two_qubit_seconds)

    @cached_property
    def _own(self) -> OwnNoise | None:
        source = self.noise_model
        return OwnNoise(source, self.qiskit_backend, self._durations) if source else None

    @cached_property
    def noise(self) -> Noise:
        """The user's noise model, or else the device's, or else the one that the rates describe."""
        if self._own:
            return self._own.noise
        if self.qiskit_backend:
            return Noise.of_device(self.qiskit_backend)
        t1 = self.t1 or math.inf
        relaxation = Relaxation(t1, self.t2 or t1) if self.t1 or self.t2 else None
        rates = self.gate_error * self.one_qubit_share, self.gate_error
        return Noise.even(rates, self.readout_error, self._durations, relaxation)

    def _plain(self, logical: Logical) -> "QuantumCircuit":
        return self._own.transpiled(logical) if self._own else super()._plain(logical)
