"""A user's noise model, and transpiling so that each of its errors lands where it says."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any

from qexp.backends.simulators.noise import Noise, sites_of
from qexp.backends.transpiled.forms import Hardware, Logical, transpiled, with_labels
from qexp.backends.transpiled.scheduling import VIRTUAL, Durations
from qexp.core.errors import InputError, describe
from qexp.core.given import given, name_and_digest
from qexp.core.importing import function_named
from qexp.core.notices import warn

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


class OwnNoise:
    """A user's noise model, which decides the gates and the qubits that circuits run on.

    Args:
        source: The value of `backend.noise_model`.
        qiskit_backend: The fake device of `backend.device`, or None.
        durations: How long gates take, unless the model says.
    """

    def __init__(self, source: str, qiskit_backend: Any, durations: Durations) -> None:
        try:
            self.noise = Noise.of_model(_model_from(source), durations)
        except InputError as error:
            message = f"backend.noise_model={source} cannot be used: {error}"
            raise InputError(message) from error.__cause__
        target = self.noise.durations.target
        self._qiskit_backend = qiskit_backend or target
        #: Whether backend.one_qubit_seconds and backend.two_qubit_seconds have any effect.
        self.uses_duration_keys = target is None and self.noise.harms_waiting_qubits

    @cached_property
    def _wiring(self) -> list[tuple[int, ...]]:
        """The coupling map that the model implies, or no pairs if it implies none.

        It implies one if only named pairs have errors, and those connect three or more qubits.
        """
        from qiskit.transpiler import CouplingMap

        errors, basis = self.noise.gates, self.noise.basis
        pairs = {site[1] for site, e in errors.items() if site[0] in basis and e.num_qubits == 2}
        if not pairs or () in pairs:
            return []
        graph = CouplingMap(named := sorted(pairs))
        return named if graph.size() > 2 and graph.is_connected() else []

    def transpiled(self, logical: Logical) -> "QuantumCircuit":
        """Transpile a circuit, or raise InputError if an error of the model would be lost by it."""
        from qiskit.transpiler import TranspilerError

        written, noise = logical.circuit, self.noise
        names_qubits = any(qubits for _, qubits in noise.gates) or len(noise.readouts) > 1
        last = max(written.metadata.get("layout") or range(written.num_qubits))
        pairs = self._wiring if any(last in pair for pair in self._wiring) else []
        try:
            circuit = transpiled(
                logical, Hardware(self._qiskit_backend, noise.basis, pairs, names_qubits)
            )
        except TranspilerError:
            raise InputError(
                f"The circuit cannot be written in the gates of backend.noise_model, which are "
                f"{', '.join(noise.basis)}. Give its NoiseModel more basis_gates."
            ) from None
        # The transpiler hands the label of a gate that it translates to some of the parts.
        before, after = _labelled_gates(written), _labelled_gates(circuit)
        translated = {label for label, _ in (before - after) + (after - before)}
        # Aer pays no heed to the labels of these.
        translated.update(label for label, name in before if name in ("barrier", "delay"))
        lost = translated.union(written.metadata.get("replaced", ()))
        if names := sorted(lost & noise.names):
            raise InputError(
                f"backend.noise_model has errors for {names[0]}, and qexp cannot run that "
                "as one gate. Leave it out, or write it as a standard gate among the model's "
                "basis_gates. Its angles may vary, unless it is crx or the like."
            )
        circuit = with_labels(circuit, {label for label, _ in after} - translated)
        self._check_sites(circuit)
        return circuit

    def _check_sites(self, circuit: "QuantumCircuit") -> None:
        """Warn of gates without errors. Aer takes them to be perfect, which is often not meant."""
        sites, errors, labelled = sites_of(circuit), self.noise.gates, _labelled_gates(circuit)
        used = {name for name, _ in sites} | {"measure", "reset", "id", "delay"}
        idle = {name: error.num_qubits for (name, _), error in errors.items() if name not in used}
        for name, qubits in sorted(sites):
            error = self.noise.error(name, qubits)
            if error is not None and error.num_qubits != len(qubits):
                raise InputError(
                    f"backend.noise_model has an error of {error.num_qubits} qubits for {name}, "
                    f"which acts on {len(qubits)}. Give the error that size."
                )
            if error is not None or name in (*VIRTUAL, "id", "delay"):
                continue
            others = sorted(other for other, width in idle.items() if width == len(qubits))
            if name in self.noise.basis and name not in self.noise.names and others:
                warn(
                    f"The circuit is run with {name} gates, which have no error in "
                    f"backend.noise_model, and without {', '.join(others)}. Add errors for {name}, "
                    "or leave it out of the model's basis_gates."
                )
            elif name in self.noise.names and len(qubits) > 1:
                warn(
                    f"The circuit has {name} gates on qubits for which backend.noise_model names "
                    "no error, so those are perfect. Add errors for them if they should not be."
                )
        for label, name in labelled:
            if name in self.noise.names and label not in self.noise.names:
                warn(
                    f"The circuit's {name} gates with the label {label} are perfect, since Aer "
                    "looks for errors under a label alone. Add errors for it, or take it off."
                )


def _labelled_gates(circuit: "QuantumCircuit") -> Counter[tuple[str, str]]:
    return Counter((gate.label, gate.name) for gate in circuit.data if gate.label)


def _model_from(source: str) -> Any:
    """Return the NoiseModel that was given in Python, or that `module:function` makes."""
    from qiskit_aer.noise import NoiseModel

    if name_and_digest(source):
        return given("noise_model", source)[1]
    function = function_named(source)
    try:
        model = function()
    except Exception as error:
        raise InputError(f"it raised {describe(error)}. Mend the function.") from error
    if not isinstance(model, NoiseModel):
        raise InputError(f"it gave {type(model).__name__}. Let it return an Aer NoiseModel.")
    return model
