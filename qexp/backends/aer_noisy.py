"""Aer with depolarising and readout noise, or with a device's noise model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qexp.backends.aer_shots import AerShots
from qexp.backends.sampled import BASIS, fake_device
from qexp.core.arrays import Data
from qexp.core.component import Share


@dataclass(kw_only=True, eq=False)
class AerNoisy(AerShots):
    """Shots under a noise model."""

    gate_error: Share
    one_qubit_share: Share
    readout_error: Share
    device: str | None

    @cached_property
    def machine(self) -> Any:
        return fake_device(self.device) if self.device else None

    def idle_keys(self) -> dict[str, str]:
        keys = ("gate_error", "one_qubit_share", "readout_error") if self.device else ()
        return dict.fromkeys(keys, "backend.device brings its own noise")

    def noise(self) -> Data:
        from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

        if self.machine is not None:
            return {"noise_model": NoiseModel.from_backend(self.machine)}
        model, flip = NoiseModel(BASIS), self.readout_error
        one_qubit = depolarizing_error(self.gate_error * self.one_qubit_share, 1)
        model.add_all_qubit_quantum_error(one_qubit, ["sx", "x"])
        model.add_all_qubit_quantum_error(depolarizing_error(self.gate_error, 2), ["cx"])
        model.add_all_qubit_readout_error(ReadoutError([[1 - flip, flip], [flip, 1 - flip]]))
        return {"noise_model": model}
