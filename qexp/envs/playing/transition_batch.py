"""A known model as a batch env, whose episodes are drawn from its transition table."""

from typing import ClassVar

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.core.cost import Meter
from qexp.core.draws import uniform_from
from qexp.envs.playing.batch import BatchEnv, Step
from qexp.envs.playing.transition_model import END, TransitionModel
from qexp.envs.spaces.space import Space


@kernel
def _draw(chances: Array, uniform: float) -> int:
    last = 0
    for index in range(len(chances)):
        if chances[index] > 0:
            last = index
            uniform -= chances[index]
            if uniform < 0:
                break
    return last


@kernel
def _openings(start: Array, seeds: Array) -> Array:
    states = np.empty(len(seeds), np.int64)
    for episode in range(len(seeds)):
        states[episode] = _draw(start, uniform_from(seeds[episode], 0))
    return states


@kernel
def _outcomes(chances: Array, seeds: Array, times: Array) -> Array:
    drawn = np.empty(len(seeds), np.int64)
    for episode in range(len(seeds)):
        drawn[episode] = _draw(chances[episode], uniform_from(seeds[episode], times[episode]))
    return drawn


@kernel
def _follow(
    model: tuple[Array, ...], horizon: int, actions: Array, seeds: Array, allowance: int
) -> tuple[Array, Array, int]:
    start, chance, successor, reward = model
    returns, visited = np.full((len(actions), len(seeds)), np.nan), np.zeros(len(actions))
    opening, steps = _openings(start, seeds), 0
    for candidate in range(len(actions)):
        seen = np.zeros(len(start), np.bool_)
        for episode in range(len(seeds)):
            state, total = opening[episode], 0.0
            for time in range(1, horizon + 1):
                if steps == allowance:
                    return returns, visited, steps
                visited[candidate] += not seen[state]
                seen[state] = True
                action = actions[candidate, state]
                slot = _draw(chance[state, action], uniform_from(seeds[episode], time))
                total += reward[state, action, slot]
                state = successor[state, action, slot]
                steps += 1
                if state == END:
                    break
            returns[candidate, episode] = total
    return returns, visited, steps


class TransitionBatch(BatchEnv):
    """Each slot holds a state's number in the model."""

    path: ClassVar[str] = "table"

    def __init__(self, model: TransitionModel, space: Space, meter: Meter, width: int) -> None:
        super().__init__(space, meter, width)
        self.model = model
        self._states, self._seeds, self._times = np.zeros((3, width), np.int64)

    def reset(self, seeds: Array, slots: Array) -> Array:
        self._states[slots] = _openings(self.model.start, seeds)
        self._seeds[slots], self._times[slots] = seeds, 0
        features: Array = self.model.features[self._states[slots]]
        return features

    def state_in(self, slot: int) -> int:
        return int(self._states[slot])

    def _step(self, actions: Array, slots: Array) -> Step:
        model, states = self.model, self._states[slots]
        actions = actions if actions.ndim == 1 else self.space.nearest_choice(actions)
        times = self._times[slots] = self._times[slots] + 1
        outcome = (
            states,
            actions,
            _outcomes(model.chance[states, actions], self._seeds[slots], times),
        )
        ended = model.successor[outcome] == END
        # The model keeps no last observation, and nothing follows from one.
        states = self._states[slots] = np.where(ended, states, model.successor[outcome])
        return Step(model.features[states], model.reward[outcome], ended, times >= model.horizon)

    def follow(self, actions: Array, seeds: Array) -> tuple[Array, Array]:
        """Whole episodes for action tables [candidate, state], as far as the budget goes.

        Gives the returns [candidate, episode], and how many states each candidate visited.
        """
        model, allowance = self.model, int(min(self.meter.left, 2**62))
        tables = np.ascontiguousarray(actions, dtype=np.int16)
        returns, visited, steps = _follow(model.arrays, model.horizon, tables, seeds, allowance)
        self.meter.take(steps, self.path)
        return returns, visited
