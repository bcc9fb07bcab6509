"""The equivariant circuit for the travelling salesperson problem."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

from qexp.backends.base import Backend, GateBackend
from qexp.circuits.source import circuit_source
from qexp.core.arrays import Array
from qexp.envs.field import CITIES, TourTask
from qexp.envs.shipped.tour import distances_between
from qexp.models.base import Model
from qexp.models.graph import Graph
from qexp.models.tour import OneLayer, relative_city_values
from qexp.policies.graph_circuit import GraphCircuit

#: About what the closed form takes for each ordered pair of cities, on one core.
_SECONDS_PER_PAIR = 1e-8


@dataclass(kw_only=True, eq=False)
class EquivariantCircuit(GraphCircuit):
    """Going from city u to city v is worth their distance times <Z_u Z_v>.

    A single layer has a closed form, which takes any number of cities.
    """

    needs: ClassVar[dict[str, str]] = {**GraphCircuit.needs, "env": CITIES}
    when_too_wide: ClassVar[str] = "Use policy.layers=1 backend=exact, or lower env.cities."

    def graph(self, features: Array) -> Graph:
        cities, visited = np.split(features[:, 1:], [2 * self.nodes], axis=1)
        distances = distances_between(cities.reshape(len(features), -1, 2))
        here = np.arange(self.nodes) == features[:, :1]
        return Graph(distances, 1 - visited, distances * here[:, :, None])

    def build_model(self, inputs: int, outputs: int) -> Model:
        circuit_model = functools.partial(GraphCircuit.build_model, self, inputs, outputs)
        self._ideal = OneLayer(self.nodes, circuit_model) if self.layers == 1 else circuit_model()
        return self._ideal

    def attach(self, backend: Backend) -> None:
        if isinstance(self._ideal, OneLayer):
            self.model = cast(GateBackend, backend).compute(self._ideal)
        super().attach(backend)

    def outputs(self, weights: Array, features: Array) -> Array:
        return self._ideal.ideal(weights, features)

    def compiled_outputs(self) -> Callable[[Array, Array, Array], None] | None:
        return relative_city_values if self.layers == 1 else None

    def decision_seconds(self) -> float:
        return _SECONDS_PER_PAIR * self.nodes**2

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """Choose among any number of cities, and without a mask among the unvisited ones."""
        if not (isinstance(observation, dict) and "visited" in observation):
            return super().act(observation, action_mask)
        unvisited, policy = np.equal(observation["visited"], 0), self
        if len(unvisited) != self.nodes:
            policy = copy.copy(self)
            policy.encoding = copy.copy(self.encoding)
            policy.move_to(TourTask(id="qexp/TSP-v0", cities=len(unvisited)).declared_space)
        mask = unvisited if action_mask is None else action_mask
        return GraphCircuit.act(policy, observation, mask)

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
        return f'''{circuit_source(self.bound_circuit(), np.empty((0, 0)))}

def correlations(distances, visited, at):
    """<ZZ> of the present city with each other."""
    pairs = [(u, v) for u in range(CITIES) for v in range(u + 1, CITIES)]
    inputs = [math.atan(distances[u][v]) for u, v in pairs] + [1 - each for each in visited]
    found = dict(zip(pairs, measure(inputs)))
    return [found.get((min(at, v), max(at, v)), 1) for v in range(CITIES)]
'''
