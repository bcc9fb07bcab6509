"""A transition model as a batch env, whose episodes are drawn from its probabilities."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.core.cost import Meter
from qexp.core.draws import uniform_from
from qexp.envs.playing.batch import BatchEnv, Step
from qexp.envs.playing.transition_model import END, TransitionModel
from qexp.envs.spaces.space import Space


@kernel
def _draw(probabilities: Array, uniform: float) -> int:
    last = 0
    for index in range(len(probabilities)):
        if probabilities[index] > 0:
            last = index
            uniform -= probabilities[index]
            if uniform < 0:
                break
    return last


@kernel
def _start_states(start: Array, seeds: Array) -> Array:
    states = np.empty(len(seeds), np.int64)
    for episode in range(len(seeds)):
        states[episode] = _draw(start, uniform_from(seeds[episode], 0))
    return states


@kernel
def _outcomes(probabilities: Array, seeds: Array, times: Array) -> Array:
    drawn = np.empty(len(seeds), np.int64)
    for episode in range(len(seeds)):
        drawn[episode] = _draw(probabilities[episode], uniform_from(seeds[episode], times[episode]))
    return drawn


@kernel
def _follow(
    model: tuple[Array, ...], horizon: int, actions: Array, seeds: Array, steps_left: int
) -> tuple[Array, Array, int]:
    start, probability, successor, reward = model
    returns, visited = np.full((len(actions), len(seeds)), np.nan), np.zeros(len(actions))
    first_states, steps = _start_states(start, seeds), 0
    for candidate in range(len(actions)):
        seen = np.zeros(len(start), np.bool_)
        for episode in range(len(seeds)):
            state, total = first_states[episode], 0.0
            for time in range(1, horizon + 1):
                if steps == steps_left:
                    return returns, visited, steps
                visited[candidate] += not seen[state]
                seen[state] = True
                action = actions[candidate, state]
                slot = _draw(probability[state, action], uniform_from(seeds[episode], time))
                total += reward[state, action, slot]
                state = successor[state, action, slot]
                steps += 1
                if state == END:
                    break
            returns[candidate, episode] = total
    return returns, visited, steps


class TransitionBatch(BatchEnv):
    """A batch env in which each slot holds the number of a state of the model."""

    path = "table"

    def __init__(self, model: TransitionModel, space: Space, meter: Meter, width: int) -> None:
        super().__init__(space, meter, width)
        self.model = model
        self._states, self._seeds, self._times = np.zeros((3, width), np.int64)

    def reset(self, seeds: Array, slots: Array) -> Array:
        self._states[slots] = _start_states(self.model.start, seeds)
        self._seeds[slots], self._times[slots] = seeds, 0
        features: Array = self.model.features[self._states[slots]]
        return features

    def state_in(self, slot: int) -> int:
        """Return the number of the state that a slot is in."""
        return int(self._states[slot])

    def _step(self, actions: Array, slots: Array) -> Step:
        model, states = self.model, self._states[slots]
        actions = actions if actions.ndim == 1 else self.space.nearest_choice(actions)
        times = self._times[slots] = self._times[slots] + 1
        outcome = (
            states,
            actions,
            _outcomes(model.probability[states, actions], self._seeds[slots], times),
        )
        ended = model.successor[outcome] == END
        # The model keeps no last observation, and nothing follows from one.
        states = self._states[slots] = np.where(ended, states, model.successor[outcome])
        return Step(model.features[states], model.reward[outcome], ended, times >= model.horizon)

    def follow(self, actions: Array, seeds: Array) -> tuple[Array, Array]:
        """Play whole episodes in one kernel, as far as the budget goes.

        Args:
            actions: Each candidate's action in each state, as [candidate, state].
            seeds: One for each episode.

        Returns:
            The returns [candidate, episode], and how many states each candidate visited.
        """
        model, steps_left = self.model, int(min(self.meter.left, 2**62))
        tables = np.ascontiguousarray(actions, dtype=np.int16)
        returns, visited, steps = _follow(model.arrays, model.horizon, tables, seeds, steps_left)
        self.meter.take(steps, self.path)
        return returns, visited
