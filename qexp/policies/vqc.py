"""A variational quantum circuit: the shipped one, or any of the user's."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, cast

import numpy as np
import yaml
from pydantic import Field

from qexp.circuits import words
from qexp.circuits.circuit import MAX_QUBITS, Circuit
from qexp.circuits.definition import Definition
from qexp.circuits.loading import load_definition
from qexp.circuits.observables import in_words, observables_for
from qexp.circuits.reuploading import Entangler, Rotation, reuploading_circuit
from qexp.circuits.tape import Formulas
from qexp.circuits.to_qiskit import on_physical_qubits, physical_observables, to_qiskit
from qexp.core.arrays import Array
from qexp.core.component import build
from qexp.core.errors import InputError
from qexp.core.locations import CONF
from qexp.core.simd import WIDTH
from qexp.encodings.base import VectorEncoding
from qexp.envs.task import Task
from qexp.models.circuit import CircuitModel, CircuitTraining
from qexp.policies.modelled import ModelPolicy
from qexp.quantum.files import circuit_files

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp

MAX_LAYERS, MAX_UNITS = 100, 256
#: Weights that multiply an input, in the uploads or in a dense layer.
MAX_INPUT_WEIGHTS = 200_000
_SHAPE_KEYS = ("qubits", "layers", "rotations", "entangler", "reuploading")
#: The summary says what this many inputs receive.
_SHOWN_INPUTS = 12


@dataclass(kw_only=True, eq=False)
class VariationalCircuit(ModelPolicy, CircuitTraining):
    """conf/policy/vqc.yaml explains its keys."""

    qubits: Annotated[int, Field(ge=1, le=MAX_QUBITS, strict=True)]
    layers: Annotated[int, Field(ge=1, le=MAX_LAYERS, strict=True)]
    rotations: Annotated[list[Rotation], Field(min_length=1, max_length=6)]
    entangler: Entangler
    reuploading: bool
    entanglement: bool
    readout: Any
    circuit: str | None = None
    circuit_kwargs: dict[str, Any] = field(default_factory=dict)
    input_layer: bool | Annotated[int, Field(ge=1, le=MAX_UNITS, strict=True)] = False
    #: `circuit` as data. Set-up fills it in, and a run stores it.
    definition: Definition | None = None

    needs: ClassVar[dict[str, str]] = {"encoding": "vectors", "backend": "gates"}

    if TYPE_CHECKING:
        model: CircuitModel = field(init=False)

    @classmethod
    def shipped(cls) -> Self:
        """With the values of conf/policy/vqc.yaml."""
        node = yaml.safe_load((CONF / "policy" / "vqc.yaml").read_bytes())["policy"]
        return build(cls, node, "policy")

    @property
    def _recipe(self) -> str:
        given = [self.circuit, self.circuit_kwargs, self.input_layer]
        if not self.entanglement:
            given.append("no entanglement")
        return json.dumps(given, sort_keys=True, ensure_ascii=False)

    @property
    def imports(self) -> list[str]:
        is_stored = self.definition is not None and self.definition.made_by == self._recipe
        return [] if self.circuit is None or is_stored else [self.circuit]

    def build_model(self, inputs: int, outputs: int) -> CircuitModel:
        own = self._shipped(inputs) if self.circuit is None else self._users(self.circuit, inputs)
        if self.input_layer and inputs * own.inputs > MAX_INPUT_WEIGHTS:
            raise InputError(
                f"policy.input_layer is limited to {MAX_INPUT_WEIGHTS:,} weights. Give it a "
                "smaller number of units, or use encoding=raw."
            )
        own = own.observing(observables_for(self.readout, own.qubits - own.ancillas))
        return CircuitModel(own, outputs, self, inputs if self.input_layer else None)

    def _units(self, usual: int) -> int:
        """Of the dense layer, where `input_layer` is only true."""
        return usual if isinstance(self.input_layer, bool) else self.input_layer

    def _shipped(self, inputs: int) -> Circuit:
        self.definition, uploads = None, self.layers if self.reuploading else 1
        inputs = self._units(self.qubits) if self.input_layer else inputs
        if uploads * inputs > MAX_INPUT_WEIGHTS:
            raise InputError(
                f"A circuit is limited to {MAX_INPUT_WEIGHTS:,} input scales. Lower "
                "policy.layers, or use encoding=raw."
            )
        entangler = self.entangler if self.entanglement else "none"
        shape = self.qubits, self.layers, self.rotations, entangler, uploads
        return reuploading_circuit(inputs, *shape)

    def _users(self, source: str, inputs: int) -> Circuit:
        if self.imports or self.definition is None:
            self.definition = load_definition(
                source, self._units(inputs), self.circuit_kwargs, self.entanglement, self._recipe
            )
        own = self.definition.circuit()
        if not own.inputs:
            raise InputError(
                f"policy.circuit={source} has no inputs. Put them in its angles as the elements of "
                "ParameterVector('x', inputs), or in OpenQASM as x0, x1 and so on."
            )
        wanted = self._units(own.inputs) if self.input_layer else inputs
        if own.inputs != wanted:
            raise InputError(
                f"policy.circuit={source} takes {words.some(own.inputs, 'input')}, and is given "
                f"{wanted}. Give its vector x that length, or use policy.input_layer=true."
            )
        return own

    def keys_without_effect(self) -> dict[str, str]:
        own, idle = self.model.own, dict[str, str]()

        def unless(used: object, reason: str, *keys: str) -> None:
            if not used:
                idle.update(dict.fromkeys(keys, reason))

        unless(self.entanglement, "policy.entanglement is false", "entangler")
        unless(own.qubits > 1, "there is one qubit", "entangler")
        unless(self.layers > 1, "there is one layer", "reuploading")
        unless(self._has_entanglers, "the circuit has no gate on several qubits", "entanglement")
        unless(self.output_scaling, "policy.output_scaling is false", "output_rate", "output_map")
        unless(self.gradient == "spsa", "policy.gradient is not spsa", "spsa_step")
        unless(self.circuit, "there is no policy.circuit", "circuit_kwargs")
        unless(not self.circuit, "policy.circuit sets the shape", *_SHAPE_KEYS)
        no_scales = "no weight of the circuit multiplies an input"
        unless(own.input_scales, no_scales, "input_scale", "input_scaling")
        if not self.input_layer:
            unless(self.input_scaling, "policy.input_scaling is false", "input_rate")
            unless(own.input_scales, no_scales, "input_rate")
        only_scales = "every weight of the circuit multiplies an input"
        unless(self.model.has_angles, only_scales, "angle_spread", "first_angles", "angle_rate")
        return idle

    @property
    def _has_entanglers(self) -> bool:
        """Before `entanglement` takes any away."""
        if self.definition is None:
            return self.qubits > 1 and self.entangler != "none"
        return self.definition.ablated or any(gate.entangles for gate in self.model.own.gates)

    def _gradient_variance(self) -> float:
        features = self.space.typical_states(np.random.default_rng(0), WIDTH)
        return self.model.gradient_variance(self.weights, self.vectors(features))

    def metrics(self) -> dict[str, float]:
        return {"vqc/gradient_variance": self._gradient_variance()}

    def to_circuit(self) -> "QuantumCircuit":
        """The weights are bound. Each angle that depends on the inputs is a parameter."""
        return on_physical_qubits(to_qiskit(self.model.bound(self.weights).opened()[0]))

    def angles(self, observation: Any) -> Array:
        """The values of `to_circuit().parameters`, in that order."""
        bound, inputs = self.model.bound(self.weights), self.vectors(self.read(observation))
        values: Array = Formulas(bound.opened()[1], 0, bound.inputs).values(np.empty(0), inputs)[0]
        return values

    def parameter_values(self, observation: Any) -> dict[str, float]:
        """The value of every parameter of the user's own Qiskit circuit, by its name."""
        return self.model.parameter_values(self.weights, self.vectors(self.read(observation)))

    def observables(self) -> list["SparsePauliOp"]:
        return physical_observables(self.model.own)

    def expectations(self, observation: Any) -> Array:
        """The observables' values, before any output scaling."""
        return self._expectations(self.read(observation))

    def _expectations(self, features: Array) -> Array:
        values: Array = self.model.expectations(self.weights, self.vectors(features))[0]
        return values.astype(float)

    @property
    def circuit_width(self) -> int | None:
        return self.model.own.qubits

    def describe(self) -> list[str]:
        return [self.model.summary()]

    def reading_guide(self) -> list[str]:
        """A user's circuit was written for certain inputs, so this says which it gets."""
        if self.circuit is None:
            return []
        if self.input_layer:
            return ["each x[i] receives a tanh unit of the trained input layer, from -1 to 1"]
        meanings = cast(VectorEncoding, self.encoding).meanings()
        lines = [f"x[{i}] receives {each}" for i, each in enumerate(meanings[:_SHOWN_INPUTS])]
        if others := self.model.own.inputs - len(lines):
            lines.append(f"encoding={self.encoding.name} gives {words.some(others, 'more input')}")
        return lines

    def explain(self, task: Task) -> list[str]:
        layer, observables = self.model.output_layer(self.weights), self.model.own.observables
        return [
            f"Circuit: {self.model.summary()}",
            *self.reading_guide(),
            f"gradient variance: {self._gradient_variance():.3g}",
            *words.outputs(observables, layer, self.head.names),
        ]

    def explain_decision(self, features: Array) -> list[str]:
        outputs = self.outputs(self.weights[None], features)[0, 0]
        names = *map(in_words, self.model.own.observables), *self.head.names
        pairs = zip(names, [*self._expectations(features), *outputs], strict=True)
        return [f"{name}: {value:.4g}" for name, value in pairs]

    def draw(self, folder: Path) -> Path:
        from qexp.circuits.picture import draw_circuit

        own = self.model.own
        names = [f"{'unit' if self.input_layer else 'input'} {i}" for i in range(own.inputs)]
        if self.encoding.scaling() is not None and not self.input_layer:
            names = [feature.name for feature in self.space.features]
        bound = own.with_fixed_weights(self.model.own_weights(self.weights))
        return draw_circuit(folder / "circuit.png", bound, names, self.model.summary())

    def exports(self) -> dict[str, str | bytes]:
        return circuit_files(self.to_circuit())

    def source(self) -> str:
        return f'''{super().source()}

def expectations(features):
    return measure(vector(features))


def turns(features):
    """The values of the exported circuit's parameters, in units of pi."""
    return [angle / math.pi for angle in angles(vector(features))]
'''
