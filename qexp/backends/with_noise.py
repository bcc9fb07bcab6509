"""The keys that describe noise, which both of its simulators take."""

import math
from abc import ABC
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from qexp.backends.forms import Form, Logical, fake_device
from qexp.backends.noise import Noise, sites_of
from qexp.backends.transpiling import Transpiling
from qexp.core.component import NonNegative, Positive, Share
from qexp.core.errors import InputError, describe
from qexp.core.importing import function_named
from qexp.core.notices import warn

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

_DURATIONS = ("one_qubit_seconds", "two_qubit_seconds")
_RATES = ("gate_error", "one_qubit_share", "readout_error", "t1", "t2", *_DURATIONS)
#: A longer t1 or t2 was surely meant in microseconds.
_LONGEST_SECONDS = 10
#: Devices do these in software, without error.
_VIRTUAL = ("rz", "p", "u1", "measure", "barrier")


@dataclass(kw_only=True, eq=False)
class WithNoise(Transpiling, ABC):
    """conf/backend/shared/noise.yaml explains its keys."""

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
        self._has_warned = False
        for key in ("t1", "t2"):
            if (getattr(self, key) or 0) >= _LONGEST_SECONDS:
                raise InputError(
                    f"backend.{key}={getattr(self, key):g} is in seconds. For so many "
                    f"microseconds, write backend.{key}={getattr(self, key):g}e-6."
                )
        if self.t1 and self.t2 and self.t2 > 2 * self.t1:
            raise InputError(f"backend.t2 can be at most twice backend.t1, which is {self.t1:g}.")

    @property
    def imports(self) -> list[str]:
        return [self.noise_model] if self.noise_model else []

    @cached_property
    def machine(self) -> Any:
        return fake_device(self.device) if self.device else None

    @property
    def basis(self) -> Sequence[str]:
        return self.noise.basis

    def idle_keys(self) -> dict[str, str]:
        for key in ("noise_model", "device"):
            if getattr(self, key):
                return dict.fromkeys(_RATES, f"backend.{key} brings its own noise")
        unused = () if self.t1 or self.t2 else _DURATIONS
        return dict.fromkeys(unused, "there is no backend.t1 or backend.t2")

    def check_width(self, qubits: int) -> None:
        """It is called in set-up, which is also the time to find a faulty noise model."""
        super().check_width(qubits)
        if self.noise_model:
            assert self.noise

    @cached_property
    def noise(self) -> Noise:
        if self.noise_model:
            try:
                return Noise.of_model(_users_model(self.noise_model))
            except InputError as error:
                raise InputError(
                    f"backend.noise_model={self.noise_model} cannot be used: {error}"
                ) from error.__cause__
        if self.machine is not None:
            return Noise.of_device(self.machine)
        from qiskit_aer.noise import thermal_relaxation_error

        t1 = self.t1 or math.inf
        durations = (self.one_qubit_seconds, self.two_qubit_seconds) if self.t1 or self.t2 else ()
        relaxations = [thermal_relaxation_error(t1, self.t2 or t1, each) for each in durations]
        one_qubit = self.gate_error * self.one_qubit_share
        return Noise.even(one_qubit, self.gate_error, self.readout_error, relaxations)

    def _transpile(self, logical: Logical, form: Form) -> "QuantumCircuit":
        from qiskit.transpiler import TranspilerError

        if not self.noise_model or form != Form.PLAIN:
            return super()._transpile(logical, form)
        try:
            circuit = super()._transpile(logical, form)
        except TranspilerError:
            raise InputError(
                f"The circuit cannot be written in the gates of backend.noise_model, which are "
                f"{', '.join(self.basis)}. Give its NoiseModel more basis_gates."
            ) from None
        self._warn_of_missed_gates(circuit)
        return circuit

    def _warn_of_missed_gates(self, circuit: "QuantumCircuit") -> None:
        """As when errors are put on cz, and the transpiler picks cx."""
        sites, errors = sites_of(circuit), self.noise.gates
        used = {name for name, _ in sites} | {"measure", "reset", "id"}
        idle = {name: error.num_qubits for (name, _), error in errors.items() if name not in used}
        for name, qubits in sorted(sites):
            others = sorted(other for other, width in idle.items() if width == len(qubits))
            missed = name not in _VIRTUAL and all(name != other for other, _ in errors)
            if missed and others and not self._has_warned:
                self._has_warned = True
                warn(
                    f"The circuit is run with {name} gates, which have no error in "
                    f"backend.noise_model, and without {', '.join(others)}. Add errors for {name}, "
                    "or leave it out of the model's basis_gates."
                )


def _users_model(source: str) -> Any:
    from qiskit_aer.noise import NoiseModel

    function = function_named(source)
    try:
        model = function()
    except Exception as error:
        raise InputError(f"it raised {describe(error)}. Mend the function.") from error
    if not isinstance(model, NoiseModel):
        raise InputError(f"it gave {type(model).__name__}. Let it return an Aer NoiseModel.")
    return model
