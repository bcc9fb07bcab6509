"""A circuit as a model: an optional dense layer, the circuit, and a linear map to the outputs."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from qexp.backends.base import Backend, GateBackend
from qexp.backends.estimators import Estimator, Simulating
from qexp.backends.simulators.density_estimator import ThroughNoise
from qexp.circuits import shifts, words
from qexp.circuits.circuit import Circuit
from qexp.circuits.domain import Domain
from qexp.circuits.expressions import INPUT, Expression
from qexp.circuits.simulator import Simulator
from qexp.circuits.source import circuit_source
from qexp.circuits.tape import Formulas
from qexp.core.arrays import Array
from qexp.core.component import NonNegative, Positive, Settings
from qexp.core.errors import InputError
from qexp.core.gradients import Gradient, Pullback
from qexp.core.program import Program
from qexp.models.base import Model


@dataclass(kw_only=True, eq=False)
class CircuitTraining(Settings):
    """How a circuit's weights begin, and how they learn. conf/policy/vqc.yaml explains each."""

    input_scaling: bool
    output_scaling: bool
    angle_spread: NonNegative
    input_scale: Positive
    angle_rate: NonNegative
    input_rate: NonNegative
    output_rate: NonNegative
    gradient: Literal["auto", "shift", "spsa"]
    spsa_step: Positive
    first_angles: Literal["normal", "uniform"] = "normal"
    output_map: Literal["dense", "each", "alternating"] = "dense"


def _pattern(kind: str, observables: int, outputs: int) -> Array | None:
    """[observable or bias, output]."""
    pattern = np.zeros((observables + 1, outputs), np.float32)
    if kind == "each":
        pattern[:-1], pattern[-1] = np.eye(observables, outputs) / 2, 1 / 2
    elif kind == "alternating":
        pattern[0] = (-1) ** np.arange(outputs)
    return None if kind == "dense" else pattern


class CircuitModel(Model):
    """Its weights are the circuit's own, then the dense layer's, and then the output layer's.

    With `layer_inputs`, a dense layer takes so many inputs to those of the circuit.
    """

    def __init__(
        self, own: Circuit, outputs: int, training: CircuitTraining, layer_inputs: int | None = None
    ) -> None:
        self.own, self._training, self._layer_inputs = own, training, layer_inputs
        observables, scales = len(own.observables), own.input_scales
        one_each = not training.output_scaling or training.output_map == "each"
        if one_each and observables < outputs:
            key = "output_map=each" if training.output_scaling else "output_scaling=false"
            raise InputError(
                f"policy.{key} needs an observable for each of {outputs} outputs, "
                f"and there are {observables}. Raise policy.qubits, or name more in policy.readout."
            )
        uploads = max(1, len(scales) / max(own.inputs, own.qubits))
        self._first_scale = float(np.float32(training.input_scale / uploads**0.5))
        self._fixed = {} if training.input_scaling else dict.fromkeys(scales, self._first_scale)
        circuit = own.with_fixed_weights(self._fixed) if self._fixed else own
        self._is_scale = np.isin(np.arange(len(circuit.weights)), circuit.input_scales)
        #: What each input of the circuit is given.
        self._feeds: list[Expression] = [(INPUT, index) for index in range(own.inputs)]
        if layer_inputs is not None:
            circuit, self._feeds = circuit.behind_dense_layer(layer_inputs)
        #: All that depends on weights or inputs, apart from the output layer.
        self.circuit, self._inner = circuit, len(circuit.weights)
        self._simulator, self._domain = Simulator(circuit), Domain(circuit)
        self._fixed_layer = np.eye(observables + 1, outputs, dtype=np.float32)
        #: For a map that is not dense: the layer in which each output's one weight is 1.
        self._pattern = _pattern(training.output_map, observables, outputs)
        trained = self._fixed_layer.size if self._pattern is None else outputs
        self.size = self._inner + trained * training.output_scaling
        if not self.size:
            raise InputError("The circuit has no weights. Leave policy.output_scaling true.")
        own_rates = np.where(self._is_scale, training.input_rate, training.angle_rate)
        self.rate_scales = self._joined(own_rates, training.input_rate, training.output_rate)

    def _joined(self, own: Array, dense: Array | float, output: Array | float) -> Array:
        """A value for each weight, from those for the three kinds."""
        values = np.empty(self.size, np.float32)
        values[: len(own)], values[len(own) : self._inner] = own, dense
        if self._training.output_scaling:
            values[self._inner :] = output
        return values

    @property
    def has_angles(self) -> bool:
        """Whether any of the circuit's own weights is not a scale."""
        return not self._is_scale.all()

    def first_weights(self, rng: np.random.Generator) -> Array:
        output = rng.normal(0, 0.1, self._fixed_layer.size)
        own = np.full(len(self._is_scale), self._first_scale)
        draw = rng.uniform if self._training.first_angles == "uniform" else rng.normal
        own[~self._is_scale] = draw(0, self._training.angle_spread, sum(~self._is_scale))
        dense = rng.normal(0, (self._layer_inputs or 1) ** -0.5, self._inner - len(own))
        # Its biases come last.
        dense[-self.own.inputs :] = 0
        return self._joined(own, dense, output if self._pattern is None else 1)

    def output_layer(self, weights: Array) -> Array:
        if not self._training.output_scaling:
            return self._fixed_layer
        own = weights[self._inner :]
        return (
            own.reshape(self._fixed_layer.shape) if self._pattern is None else own * self._pattern
        )

    def _outputs(self, weights: Array, expectations: Array) -> Array:
        layer = self.output_layer(weights)
        outputs: Array = expectations @ layer[:-1] + layer[-1]
        return outputs

    def expectations(self, weights: Array, inputs: Array) -> Array:
        """[row, observable], without the backend."""
        self._domain.check(weights[: self._inner], inputs)
        return self._simulator.expectations(weights[: self._inner], inputs)

    def ideal(self, weights: Array, inputs: Array) -> Array:
        return np.array([self._outputs(own, self.expectations(own, inputs)) for own in weights])

    def attach(self, backend: Backend) -> None:
        gates = cast(GateBackend, backend)
        gates.check_width(self.circuit.qubits)
        self._estimator = gates.estimator(self._simulator)
        # A simulator works out the angles a few rows at a time. A device is given all of them.
        is_simulated = isinstance(self._estimator, Simulating | ThroughNoise)
        held = self.circuit.inputs + sum(self._fixed_layer.shape)
        by_adjoint = is_simulated and self._training.gradient == "auto"
        self.units = held if by_adjoint else held + self._estimator.opened.inputs

    def run(self, weights: Array, inputs: Array) -> Array:
        return np.array(self.run_each(weights, [inputs] * len(weights)))

    def run_each(self, weights: Array, inputs: Sequence[Array]) -> list[Array]:
        for own, rows in zip(weights[:, : self._inner], inputs, strict=True):
            self._domain.check(own, rows)
        found = self._estimator.expectations(list(weights[:, : self._inner]), inputs)
        return list(map(self._outputs, weights, found))

    def book(self, rows: int) -> None:
        self._estimator.book(rows)

    def backpropagate(
        self, weights: Array, inputs: Array, in_inputs: bool = False
    ) -> tuple[Array, Pullback]:
        self._domain.check(weights[: self._inner], inputs)
        estimator, training = self._estimator, self._training
        spsa = functools.partial(shifts.by_spsa, step=training.spsa_step, rng=estimator.backend.rng)
        rule = {"auto": None, "shift": shifts.by_shift, "spsa": spsa}[training.gradient]
        values, inner = estimator.backpropagate(weights[: self._inner], inputs, in_inputs, rule)

        def pullback(slopes: Array) -> Gradient:
            by_weight, by_input = inner(slopes @ self.output_layer(weights)[:-1].T)
            parts = [by_weight]
            if training.output_scaling:
                layer, pattern = np.vstack([values.T @ slopes, slopes.sum(axis=0)]), self._pattern
                parts.append(layer.ravel() if pattern is None else (layer * pattern).sum(axis=0))
            return Gradient(np.concatenate(parts, dtype=weights.dtype), by_input)

        return self._outputs(weights, values), pullback

    def program(self, weights: Array, scaling: tuple[Array, Array]) -> Program | None:
        return self._program(self._simulator, weights, scaling)

    def program_on_backend(self, weights: Array, scaling: tuple[Array, Array]) -> Program | None:
        return self._program(self._estimator, weights, scaling)

    def _program(
        self, runner: Simulator | Estimator, weights: Array, scaling: tuple[Array, Array]
    ) -> Program | None:
        """A compiled rollout would not notice an angle that is not a number."""
        if not self._domain.is_whole:
            return None
        layers = np.array(list(map(self.output_layer, weights)))
        return runner.program(weights[:, : self._inner], scaling, layers)

    def gradient_variance(self, weights: Array, inputs: Array) -> float:
        """Of the first observable's slopes, over up to 16 rows and the angles among the weights."""
        # The rows are made up, so the env may never give those at which an angle is undefined.
        inputs = self._domain.rows_within(weights[: self._inner], inputs)
        if not len(inputs) or not self._inner:
            return 0.0
        first = np.eye(len(self.own.observables))[[0] * len(inputs)]
        slopes = self._simulator.row_gradients(weights[: self._inner], inputs, first)
        angles = np.flatnonzero(~self._is_scale)
        return float((slopes[:, angles] if len(angles) else slopes).var())

    def bound(self, weights: Array) -> Circuit:
        """The circuit with numbers in place of its weights."""
        return self.circuit.with_fixed_weights(dict(enumerate(weights[: self._inner].tolist())))

    def own_weights(self, weights: Array) -> dict[int, float]:
        """The value of each weight of `own`, trained or fixed, by its index."""
        trained = [index for index in range(len(self.own.weights)) if index not in self._fixed]
        return dict(zip(trained, weights.tolist(), strict=False)) | self._fixed

    def parameter_values(self, weights: Array, inputs: Array) -> dict[str, float]:
        """For one row of inputs, the value of each weight and input of `own`, by its name."""
        own = {self.own.weights[index]: value for index, value in self.own_weights(weights).items()}
        feeds = Formulas(self._feeds, self._inner, self.circuit.inputs)
        (fed,) = feeds.values(weights[: self._inner], inputs).tolist()
        return own | {name: fed[index] for name, index in self.own.input_names}

    def summary(self) -> str:
        own = len(self._is_scale)
        outside = {"before it": self._inner - own, "after it": self.size - self._inner}
        more = "".join(f", {count:,} {place}" for place, count in outside.items() if count)
        return f"{words.summary(self.own)}; {words.some(own, 'weight')} in the circuit{more}"

    def source(self, weights: Array) -> str:
        return circuit_source(self.bound(weights), self.output_layer(weights))
