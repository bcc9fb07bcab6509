"""A variational quantum circuit that uploads its inputs again in every layer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from qexp.backends.base import Backend, GateBackend
from qexp.core.arrays import Array
from qexp.core.component import NonNegative, Positive
from qexp.core.errors import InputError
from qexp.core.simd import WIDTH
from qexp.encodings.base import VectorEncoding
from qexp.envs.task import Task
from qexp.evaluation.candidates import Program
from qexp.policies.vectors import MAX_WEIGHTS, Differentiable
from qexp.quantum.files import circuit_files
from qexp.variational import device, words
from qexp.variational.ansatz import Ansatz, Entangler, Readout, Rotation
from qexp.variational.simulator import Simulator
from qexp.variational.source import circuit_source

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp

MAX_QUBITS, MAX_LAYERS = 16, 100
#: Gates times amplitudes. Past this, compiled episodes gain little and could not be stopped soon.
MAX_COMPILED_WORK = 2**16


@dataclass(kw_only=True, eq=False)
class VariationalCircuit(Differentiable):
    """Its weights are the trained angles, the input scales, and a linear map to the outputs."""

    qubits: Annotated[int, Field(ge=1, le=MAX_QUBITS, strict=True)]
    layers: Annotated[int, Field(ge=1, le=MAX_LAYERS, strict=True)]
    rotations: Annotated[list[Rotation], Field(min_length=1, max_length=6)]
    entangler: Entangler
    readout: Readout
    reuploading: bool
    entanglement: bool
    input_scaling: bool
    output_scaling: bool
    angle_spread: NonNegative
    input_scale: Positive
    angle_rate: NonNegative
    input_rate: NonNegative
    output_rate: NonNegative
    gradient: Literal["auto", "shift", "spsa"]
    spsa_step: Positive

    needs: ClassVar[dict[str, str]] = {"encoding": "vectors", "backend": "gates"}

    def first_weights(self, rng: np.random.Generator) -> Array:
        self._vectors = cast(VectorEncoding, self.encoding).vectors
        self.ansatz = ansatz = Ansatz(
            self.qubits,
            self.layers,
            tuple(self.rotations),
            self.entangler if self.entanglement else "none",
            self.readout,
            self.layers if self.reuploading else 1,
            self._vectors(self.space.usual.T).shape[1],
        )
        terms, observables = ansatz.uploads * len(ansatz.term_inputs), len(ansatz.measured)
        if terms > MAX_WEIGHTS:
            raise InputError(
                f"A circuit is limited to {MAX_WEIGHTS:,} input scales. Lower policy.layers, or "
                "use encoding=raw."
            )
        if not self.output_scaling and observables < self.head.width:
            raise InputError(
                f"policy.output_scaling=false needs an observable for each of {self.head.width} "
                f"outputs, and there are {observables}. Raise policy.qubits, or use "
                "policy.readout=zz."
            )
        self._simulator = Simulator(ansatz)
        self._fixed_scales = np.full(terms, self.input_scale / ansatz.uploads**0.5, np.float32)
        self._fixed_map = np.eye(observables + 1, self.head.width, dtype=np.float32)
        mapping = rng.normal(0, 0.1, self._fixed_map.size)
        parts = self._trained(
            rng.normal(0, self.angle_spread, ansatz.angle_count), self._fixed_scales, mapping
        )
        return np.concatenate(parts, dtype=np.float32)

    def _trained(self, angles: Array, scales: Array, mapping: Array) -> list[Array]:
        """The parts that belong in a vector of weights."""
        return [angles, *[scales] * self.input_scaling, *[mapping.ravel()] * self.output_scaling]

    def _split(self, weights: Array) -> tuple[Array, Array, Array]:
        """The angles, the scales, and the map [observable or bias, output]."""
        count, scales, mapping = self.ansatz.angle_count, self._fixed_scales, self._fixed_map
        if self.input_scaling:
            scales = weights[count : count + len(scales)]
        if self.output_scaling:
            mapping = weights[-mapping.size :].reshape(mapping.shape)
        return weights[:count], scales, mapping

    @cached_property
    def paces(self) -> Array:
        rates = self.angle_rate, self.input_rate, self.output_rate
        parts = map(np.full_like, self._split(self.weights), rates)
        return np.concatenate(self._trained(*parts))

    @property
    def units(self) -> int:
        per_row = self.ansatz.angle_count + self.ansatz.inputs + self.head.width
        return per_row if self.qubits < 9 else per_row + len(self._fixed_scales) // WIDTH

    def attach(self, backend: Backend) -> None:
        super().attach(backend)
        cast(GateBackend, backend).check_width(self.qubits)

    def idle_keys(self) -> dict[str, str]:
        conditions = {
            "entangler": (self.entanglement, "policy.entanglement is false"),
            "input_rate": (self.input_scaling, "policy.input_scaling is false"),
            "output_rate": (self.output_scaling, "policy.output_scaling is false"),
            "spsa_step": (self.gradient == "spsa", "policy.gradient is not spsa"),
        }
        return {key: reason for key, (used, reason) in conditions.items() if not used}

    def outputs(self, weights: Array, features: Array) -> Array:
        inputs, expect = self._vectors(features), self._simulator.expectations
        each = map(self._split, weights)
        return np.array([expect(a, scales, inputs) @ m[:-1] + m[-1] for a, scales, m in each])

    def book(self, decisions: int) -> None:
        self.backend.cost.circuits += decisions
        self.backend.cost.device_circuits += decisions

    def outputs_on_backend(self, weights: Array, features: Array) -> Array:
        if self.backend.closed_forms:
            return super().outputs_on_backend(weights, features)
        return np.array(self.own_outputs_on_backend(weights, [features] * len(weights)))

    def own_outputs_on_backend(self, weights: Array, features: list[Array]) -> list[Array]:
        each = list(zip(map(self._split, weights), map(self._vectors, features), strict=True))
        values = [self._values(angles, scales, inputs) for (angles, scales, _), inputs in each]
        ends = np.cumsum([len(rows) for rows in values])[:-1]
        results = np.split(self._measure(np.concatenate(values)), ends)
        return [own @ m[:-1] + m[-1] for own, ((*_, m), _) in zip(results, each, strict=True)]

    def decide_on_backend(self, features: Array) -> Array:
        training = self.backend.cost.device_circuits
        decided = super().decide_on_backend(features)
        self.backend.cost.device_circuits = training
        return decided

    def _values(self, angles: Array, scales: Array, inputs: Array) -> Array:
        """A row of all the circuit's angles for each row of inputs."""
        uploads = self.ansatz.upload_angles(scales.reshape(self.ansatz.uploads, -1), inputs)
        return np.hstack([np.tile(angles, (len(inputs), 1)), uploads])

    @cached_property
    def _open_circuit(self) -> "QuantumCircuit":
        return self.ansatz.circuit()

    def _measure(self, values: Array) -> Array:
        if self.backend.closed_forms:
            self.book(len(values))
            return self._simulator.expectations_at(values)
        gates = cast(GateBackend, self.backend)
        ideal = self._simulator.expectations_at
        return device.measured(gates, self._open_circuit, self.ansatz, values, ideal)

    def backpropagate(
        self, weights: Array, features: Array
    ) -> tuple[Array, Callable[[Array], Array]]:
        inputs, (angles, scales, mapping) = self._vectors(features), self._split(weights)
        adjoint = self.backend.closed_forms and self.gradient == "auto"
        if adjoint:
            self.book(len(inputs))
            expectations = self._simulator.expectations(angles, scales, inputs)
        else:
            expectations = self._measure(self._values(angles, scales, inputs))

        def gradient_of(slope: Array) -> Array:
            inner = self._by_adjoint if adjoint else self._by_circuits
            in_map = np.concatenate([expectations.T @ slope, slope.sum(axis=0)[None]])
            parts = self._trained(*inner(angles, scales, inputs, slope @ mapping[:-1].T), in_map)
            return np.concatenate(parts, dtype=weights.dtype)

        return expectations @ mapping[:-1] + mapping[-1], gradient_of

    @property
    def _shifted(self) -> int:
        """How many of the circuit's angles depend on the weights."""
        return self.ansatz.angle_count + self.input_scaling * self.ansatz.uploads * self.qubits

    def _by_adjoint(
        self, angles: Array, scales: Array, inputs: Array, slopes: Array
    ) -> tuple[Array, Array]:
        self.backend.cost.circuits += len(inputs)
        self.backend.cost.device_circuits += 2 * self._shifted * len(inputs)
        return self._simulator.gradient(angles, scales, inputs, slopes)

    def _by_circuits(
        self, angles: Array, scales: Array, inputs: Array, slopes: Array
    ) -> tuple[Array, Array]:
        job = self._measure, self._values(angles, scales, inputs), slopes, self._shifted
        if self.gradient == "spsa":
            each = device.by_spsa(*job, self.spsa_step, self.backend.rng)
        else:
            each = device.by_shift(*job)
        in_angles, in_uploads = np.split(each, [len(angles)], axis=1)
        in_scales = self.ansatz.scale_gradient(in_uploads, inputs) if self.input_scaling else scales
        return in_angles.sum(axis=0), in_scales.ravel()

    def program(self, weights: Array) -> Program | None:
        work = (self.layers + 1) * self.qubits << self.qubits
        if work > MAX_COMPILED_WORK or (scaling := self.encoding.scaling()) is None:
            return None
        angles, scales, mappings = map(np.array, zip(*map(self._split, weights), strict=True))
        return self._simulator.program(angles, scales, np.concatenate(scaling), mappings)

    def metrics(self) -> dict[str, float]:
        features = self.space.typical_states(np.random.default_rng(0), WIDTH)
        angles, scales, _ = self._split(self.weights)
        variance = self._simulator.gradient_variance(angles, scales, self._vectors(features))
        return {"vqc/gradient_variance": variance}

    def to_circuit(self) -> "QuantumCircuit":
        """The trained angles are bound, and the parameters take `angles`."""
        return self.ansatz.circuit(self._split(self.weights)[0])

    def angles(self, observation: Any) -> Array:
        """In radians, in the order of the circuit's parameters."""
        angles, scales, _ = self._split(self.weights)
        values = self._values(angles, scales, self._vectors(self.read(observation)))
        return values[0, len(angles) :]

    def observables(self) -> list["SparsePauliOp"]:
        return self.ansatz.operators()

    def expectations(self, observation: Any) -> Array:
        """The observables' values, before any output scaling."""
        return self._expectations(self.read(observation))

    def _expectations(self, features: Array) -> Array:
        angles, scales, _ = self._split(self.weights)
        values: Array = self._simulator.expectations(angles, scales, self._vectors(features))[0]
        return values.astype(float)

    def describe(self) -> list[str]:
        return [words.summary(self.ansatz)]

    def explain(self, task: Task) -> list[str]:
        lines = words.outputs(self.ansatz, self._split(self.weights)[2], self.head.names)
        return [f"Circuit: {words.summary(self.ansatz)}. Its outputs are:", *lines]

    def explain_decision(self, features: Array) -> list[str]:
        outputs = self.outputs(self.weights[None], features)[0, 0]
        names = *words.observables(self.ansatz), *self.head.names
        pairs = zip(names, [*self._expectations(features), *outputs], strict=True)
        return [f"{name}: {value:.4g}" for name, value in pairs]

    def draw(self, folder: Path) -> Path:
        from qexp.variational.picture import draw_circuit

        named = self.encoding.scaling() is not None
        names = [feature.name for feature in self.space.features] if named else None
        angles, scales, _ = self._split(self.weights)
        return draw_circuit(folder / "circuit.png", self.ansatz, angles, scales, names)

    def exports(self) -> dict[str, str | bytes]:
        return circuit_files(self.to_circuit())

    def source(self) -> str:
        circuit = circuit_source(self.ansatz, *self._split(self.weights))
        return f"{self.encoding.vector_source()}\n\n{self.head.source()}\n\n{circuit}"
