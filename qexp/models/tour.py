"""The closed form of one layer of the graph circuit, for tours of any number of cities."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from qexp.backends.base import Backend, GateBackend
from qexp.backends.computation import Computation
from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.core.gradients import Gradient, Pullback
from qexp.models.base import Model

#: The step of the central differences that give the closed form's gradient.
_STEP = 1e-6


@kernel
def _city_values(weights: Array, features: Array, values: Array) -> None:
    """Fill in the value of going to each city, for one observation.

    From u, city v is worth d(u,v) sin(pi beta) sin(a(u,v)) times cos(a(v,k)) for each other city k,
    where a is gamma atan(d). A visited city is not mixed, so its <ZZ> with u stays 0.
    """
    count, at, gamma = len(values), int(features[0]), weights[0]
    x, y, visited = features[1::2], features[2::2], features[1 + 2 * count :]
    for v in range(count):
        values[v] = 0 if visited[v] else math.sin(math.pi * weights[1])
    for v in range(count):
        for k in range(v):
            if not (visited[v] and visited[k]):
                distance = math.sqrt((x[v] - x[k]) ** 2 + (y[v] - y[k]) ** 2)
                angle = gamma * math.atan(distance)
                factor = distance * math.sin(angle) if at in (v, k) else math.cos(angle)
                values[v] *= factor
                values[k] *= factor


@kernel
def _city_values_by_row(weights: Array, features: Array, cities: int) -> Array:
    values = np.empty((len(features), cities))
    for row in range(len(features)):
        _city_values(weights, features[row], values[row])
    return values


def relative_city_values(weights: Array, features: Array, values: Array) -> None:
    """Fill in values of at most 1 in size, since a rollout's float32 rounds small ones to 0."""
    _city_values(weights, features, values)
    values /= max(values.max(), -values.min(), 1e-300)


class OneLayer(Model, Computation[GateBackend, Model]):
    """A model that needs no state vector, and counts the circuits that a device would have run.

    As a computation, it gives the model that a backend runs: itself, or else the circuit.

    Args:
        cities: The number of cities.
        circuit_model: It builds the same model as a circuit.
    """

    size = 2

    def __init__(self, cities: int, circuit_model: Callable[[], Model]) -> None:
        self._cities, self._circuit_model = cities, circuit_model

    def closed_form(self) -> Model:
        return self

    def measured(self, backend: GateBackend) -> Model:
        backend.check_width(self._cities)
        return self._circuit_model()

    def attach(self, backend: Backend) -> None:
        self._backend = backend

    def forward(self, weights: Array, inputs: Array) -> Array:
        rows = np.ascontiguousarray(inputs, float)
        return _city_values_by_row(weights.astype(float), rows, self._cities)

    def book(self, rows: int) -> None:
        self._backend.cost.circuits += rows
        self._backend.cost.device_circuits += rows

    def run_each(self, weights: Array, inputs: Sequence[Array]) -> list[Array]:
        self.book(sum(map(len, inputs)))
        return super().run_each(weights, inputs)

    def backpropagate(
        self, weights: Array, inputs: Array, in_inputs: bool = False
    ) -> tuple[Array, Pullback]:
        def pullback(slopes: Array) -> Gradient:
            # A device would shift each gate both ways.
            gates = self._cities * (self._cities + 1) // 2
            self._backend.cost.device_circuits += 2 * gates * len(inputs)
            steps = _STEP * np.eye(2)
            change = self.ideal(weights + steps, inputs) - self.ideal(weights - steps, inputs)
            return Gradient((change * slopes).sum(axis=(1, 2)) / (2 * _STEP))

        self.book(len(inputs))
        return self.forward(weights, inputs), pullback
