"""The equivariant circuit for tours, whose single layer has a closed form."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from qexp.backends.base import Backend
from qexp.circuits.source import circuit_source
from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.envs.field import CITIES, TourTask
from qexp.envs.shipped.tour import distances_between
from qexp.models.values import WithGradient
from qexp.policies.graph_circuit import Graph, GraphCircuit
from qexp.policies.vectors import Differentiable

#: Of the differences that give the closed form's gradient.
_NUDGE = 1e-6
#: About what the closed form takes for each ordered pair of cities, on one core.
_SECONDS_PER_PAIR = 1e-8


@kernel
def _one_layer(weights: Array, features: Array, values: Array) -> None:
    """From u, city v is worth d(u,v) sin(pi beta) sin(a(u,v)) times each other k's cos(a(v,k)).

    Here a is gamma atan(d). A visited city is not mixed, so its <ZZ> with u stays 0.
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
def _one_layer_for_all(weights: Array, features: Array, cities: int) -> Array:
    values = np.empty((len(weights), len(features), cities))
    for candidate in range(len(weights)):
        for row in range(len(features)):
            _one_layer(weights[candidate], features[row], values[candidate, row])
    return values


def _relative(weights: Array, features: Array, values: Array) -> None:
    """For rollouts, in whose float32 the small products of many cities would tie."""
    _one_layer(weights, features, values)
    values /= max(values.max(), -values.min(), 1e-300)


@dataclass(kw_only=True, eq=False)
class EquivariantCircuit(GraphCircuit):
    """Going from city u to city v is worth their distance times <Z_u Z_v>."""

    needs: ClassVar[dict[str, str]] = {**GraphCircuit.needs, "env": CITIES}
    when_too_wide: ClassVar[str] = "Use policy.layers=1 backend=exact, or lower env.cities."

    def graph(self, features: Array) -> Graph:
        cities, visited = np.split(features[:, 1:], [2 * self.nodes], axis=1)
        distances = distances_between(cities.reshape(len(features), -1, 2))
        here = np.arange(self.nodes) == features[:, :1]
        return Graph(distances, 1 - visited, distances * here[:, :, None])

    @property
    def _by_formula(self) -> bool:
        return self.layers == 1 and self.backend.pick(formula=True, circuits=False)

    def decision_seconds(self) -> float:
        return _SECONDS_PER_PAIR * self.nodes**2

    def attach(self, backend: Backend) -> None:
        self.backend = backend
        if not self._by_formula:
            super().attach(backend)

    def outputs(self, weights: Array, features: Array) -> Array:
        if self.layers > 1:
            return super().outputs(weights, features)
        rows = np.ascontiguousarray(features, float)
        return _one_layer_for_all(np.ascontiguousarray(weights, float), rows, self.nodes)

    def own_outputs_on_backend(self, weights: Array, features: list[Array]) -> list[Array]:
        if not self._by_formula:
            return super().own_outputs_on_backend(weights, features)
        pairs = zip(weights[:, None], features, strict=True)
        return [Differentiable.outputs_on_backend(self, own, rows)[0] for own, rows in pairs]

    def book(self, decisions: int) -> None:
        self.backend.cost.circuits += decisions
        self.backend.cost.device_circuits += decisions

    def backpropagate(self, weights: Array, features: Array) -> WithGradient:
        if not self._by_formula:
            return super().backpropagate(weights, features)

        def gradient(slopes: Array) -> Array:
            # A device would shift each gate both ways.
            gates = self.nodes * (self.nodes + 1) // 2
            self.backend.cost.device_circuits += 2 * gates * len(features)
            up, down = (self.outputs(weights + n * np.eye(2), features) for n in (_NUDGE, -_NUDGE))
            found: Array = ((up - down) * slopes).sum(axis=(1, 2)) / (2 * _NUDGE)
            return found

        return self.outputs_on_backend(weights[None], features)[0], gradient

    def compiled_outputs(self) -> Callable[[Array, Array, Array], None] | None:
        return _relative if self.layers == 1 else None

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """For any number of cities. Without a mask, it keeps to those that are not yet visited."""
        if not (isinstance(observation, dict) and "visited" in observation):
            return super().act(observation, action_mask)
        left, policy = np.equal(observation["visited"], 0), self
        if len(left) != self.nodes:
            policy = copy.copy(self)
            policy.encoding = copy.copy(self.encoding)
            policy.move_to(TourTask(id="qexp/TSP-v0", cities=len(left)).declared_space)
        return GraphCircuit.act(policy, observation, left if action_mask is None else action_mask)

    def source(self) -> str:
        return f"""CITIES = {self.nodes}


def distances_in(features):
    cities = [features[1 + 2 * city : 3 + 2 * city] for city in range(CITIES)]
    return [[math.dist(a, b) for b in cities] for a in cities]


{self._closed_source() if self.layers == 1 else self._circuit_source()}

def preferences(features):
    at, distances, visited = int(features[0]), distances_in(features), features[-CITIES:]
    zz = correlations(distances, visited, at)
    return [-math.inf if visited[v] else distances[at][v] * zz[v] for v in range(CITIES)]


def decide(features):
    values = preferences(features)
    return values.index(max(values))
"""

    def _closed_source(self) -> str:
        return f'''GAMMA, BETA = {tuple(self.weights.tolist())}


def correlations(distances, visited, at):
    """<ZZ> of the present city with each that is not yet visited."""
    return [
        math.sin(math.pi * BETA)
        * math.prod(
            (math.sin if k == at else math.cos)(GAMMA * math.atan(d)) for k, d in enumerate(row)
        )
        for row in distances
    ]
'''

    def _circuit_source(self) -> str:
        return f'''{circuit_source(self._bound(), np.empty((0, 0)))}

def correlations(distances, visited, at):
    """<ZZ> of the present city with each other."""
    pairs = [(u, v) for u in range(CITIES) for v in range(u + 1, CITIES)]
    inputs = [math.atan(distances[u][v]) for u, v in pairs] + [1 - each for each in visited]
    found = dict(zip(pairs, measure(inputs)))
    return [found.get((min(at, v), max(at, v)), 1) for v in range(CITIES)]
'''
