"""A twin of an env with few states: the table of what each action was seen to lead to."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.playing.transition_model import END, TransitionModel
from qexp.envs.spaces.space import Space
from qexp.twins.evidence import Evidence, with_masks

#: States times actions. With more, real steps would leave most of a table blank.
MAX_PAIRS = 10_000
#: How far an explorer looks ahead, as a discount and in sweeps.
FORESIGHT, SWEEPS = 0.95, 60


def suits(space: Space) -> bool:
    """Whether counting serves this env better than a network."""
    if not space.discrete or (space.controls and not all(p.discrete for p in space.controls.parts)):
        return False
    states = math.prod(feature.count for feature in space.features)
    actions = space.controls.combinations if space.controls else len(space.actions)
    # One number for the whole state is a name, between which a network could not interpolate.
    return states * actions <= MAX_PAIRS or (len(space.features) == 1 and actions <= MAX_PAIRS)


class Counts:
    """An action that was never tried in a state stays there, and pays the least reward."""

    def __init__(self, evidence: Evidence) -> None:
        steps, space, rows = evidence.steps, evidence.space, len(evidence.before)
        self._space, self._masked = space, evidence.masked
        met = np.vstack([evidence.before, evidence.after, evidence.starts])
        self._states, numbers = np.unique(met, axis=0, return_inverse=True)
        before, after, starts = np.split(numbers.ravel(), [rows, 2 * rows])
        shape = len(self._states), len(space.choices)
        pairs = np.ravel_multi_index((before, space.listed(steps.actions)), shape)
        outcomes = np.column_stack([pairs, np.where(evidence.endings, END, after)])
        outcomes, which, seen = np.unique(outcomes, axis=0, return_inverse=True, return_counts=True)
        pair, following = outcomes.T
        # Outcomes are sorted by pair, so this is each one's place among its pair's.
        slot = np.arange(len(pair)) - np.searchsorted(pair, pair)
        tries = np.bincount(pairs, minlength=math.prod(shape))
        chance, reward = np.zeros((2, len(tries), slot.max() + 1))
        successor = np.zeros(chance.shape, np.int32)
        least = min(steps.rewards.min(), 0)
        chance[:, 0], reward[:, 0] = 1, least
        successor[:, 0] = np.arange(len(tries)) // shape[1]
        chance[pair, slot], successor[pair, slot] = seen / tries[pair], following
        reward[pair, slot] = np.bincount(which.ravel(), steps.rewards) / seen
        self._tries = tries.reshape(shape)
        features = np.ascontiguousarray(self._states[:, : len(space.features)])
        start = np.bincount(starts, minlength=shape[0]) / len(starts)
        chance, successor, reward = (a.reshape(*shape, -1) for a in (chance, successor, reward))
        self.model = TransitionModel(features, start, chance, successor, reward, evidence.horizon)

    def predictor(self) -> TransitionModel:
        """There an untried action ends the episode, so that its cost does not swamp a forecast."""
        model, untried = self.model, self._tries[..., None] == 0
        successor, reward = np.where(untried, END, model.successor), model.reward * ~untried
        return dataclasses.replace(model, successor=successor, reward=reward)

    def explorer(self, rng: np.random.Generator) -> Callable[[Array, Array | None], Array]:
        """Heads for the actions that were tried least, for one row at a time."""
        model, tries, space = self.model, self._tries.astype(float), self._space
        allowed = self._states[:, len(space.features) :] if self._masked else 1
        values, later = np.zeros(len(tries) + 1), np.zeros(tries.shape)
        for _ in range(SWEEPS):
            later = FORESIGHT * (model.chance * values[model.successor]).sum(axis=2)
            values[:-1] = (allowed * (1 / (1 + tries) + later)).max(axis=1)
        numbers = {state.tobytes(): number for number, state in enumerate(self._states)}

        def act(features: Array, masks: Array | None) -> Array:
            worths = 1e-9 * rng.random(tries.shape[1])
            number = numbers.get(with_masks(features, masks).tobytes())
            if number is not None:
                worths += 1 / (1 + tries[number]) + later[number]
            action = np.argmax(worths if masks is None else worths * masks[0], keepdims=True)
            if number is not None:
                tries[number, action] += 1
            chosen: Array = action if space.actions else space.choices[action]
            return chosen

        return act
