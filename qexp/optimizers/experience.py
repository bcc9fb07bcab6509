"""Sources of transitions for value-based learners, with state that a checkpoint can hold."""

import statistics
from typing import Any, NamedTuple

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.playing.batch import ONLY_SLOT, BatchEnv
from qexp.envs.playing.copies import Copies
from qexp.optimizers.base import Bench

RECENT_EPISODES = 20


class Step(NamedTuple):
    """One transition."""

    before: Array
    action: int
    reward: float
    #: None at a real ending.
    after: Array | None
    #: The actions that the env allows next, if it says.
    mask: Array | None = None


def _step(env: BatchEnv, action: int) -> tuple[Array, float, bool, bool]:
    features, rewards, terminated, truncated = env.step(np.array([action]), ONLY_SLOT)
    return features, rewards.item(), terminated.item(), truncated.item()


class Episodes:
    """Steps through episodes. An env cannot be saved, so a restore replays the current episode."""

    def __init__(self, bench: Bench, number: int = 0) -> None:
        self._bench, self._env = bench, bench.task.staged(bench.task.copies(bench.meter, width=1))
        self._returns: list[float] = []
        self._begin(number)

    def _begin(self, number: int) -> None:
        self.number, self._actions, self._total = number, list[int](), 0.0
        seeds = episode_seeds(self._bench.seed, Stream.TRAIN, 1, draw=number)
        self.features = self._env.reset(seeds, ONLY_SLOT)

    @property
    def mask(self) -> Array | None:
        masks = self._env.masks(ONLY_SLOT)
        return None if masks is None else masks[0]

    def take_turn(self) -> None:
        """Begin anew if copies share their state and another has played since the last step."""
        if Copies.latest != id(self._env) and not self._bench.task.conduct.independent:
            self._begin(self.number + 1)

    def step(self, action: int) -> Step:
        before, (after, reward, terminated, truncated) = self.features, _step(self._env, action)
        self.features = after
        self._actions.append(action)
        self._total += reward
        mask = None if terminated else self.mask
        if terminated or truncated:
            self._returns = [*self._returns, self._total][-RECENT_EPISODES:]
            self._begin(self.number + 1)
        return Step(before, action, reward, None if terminated else after, mask)

    def recent_return(self) -> float | None:
        return statistics.fmean(self._returns) if self._returns else None

    def state(self) -> Data:
        return {"number": self.number, "actions": self._actions, "returns": self._returns}

    def restore(self, state: Data) -> None:
        self._begin(state["number"])
        for action in state["actions"]:
            self.step(action)
        self._returns = state["returns"]


class Pairs:
    """Sets the env to each state seen so far, with each action, in shuffled rounds.

    It learns of states only by arriving in them, so it needs no model.
    """

    def __init__(self, bench: Bench, known: list[int]) -> None:
        self._rng, self._space = bench.rng, bench.task.space
        self._env: Any = bench.task.recipe.make().unwrapped
        self._meter = bench.meter
        self._actions = list(self._space.env_actions(np.arange(len(self._space.actions))))
        bench.meter.note_access("state")
        self._env.np_random = bench.rng
        self._known = {state: self._space.read([state]) for state in known}
        self._queue: list[tuple[int, int]] = []

    def _meet(self, state: int) -> Array:
        if state not in self._known:
            self._known[state] = self._space.read([state])
            for action in range(len(self._space.actions)):
                self._queue.insert(self._rng.integers(len(self._queue) + 1), (state, action))
        return self._known[state]

    def draw(self) -> tuple[Array, int]:
        """Set the next state. Gives its features, and the action whose turn it is."""
        if not self._queue:
            self._queue = [(s, a) for s in self._known for a in range(len(self._space.actions))]
            self._rng.shuffle(self._queue)
            # One look per known state finds the other starts, where there are several.
            for _ in range(len(self._known) + 1):
                self._meet(int(self._env.reset()[0]))
        self._env.s, action = self._queue.pop()
        return self._known[self._env.s], action

    def step(self, action: int) -> Step:
        before = self._known[self._env.s]
        # Only stock envs can be set, so the checks of `Copies` would cost time and find nothing.
        self._meter.take(1, Copies.path)
        _, reward, terminated, _, _ = self._env.step(self._actions[action])
        after = None if terminated else self._meet(int(self._env.s))
        return Step(before, action, float(reward), after)

    @property
    def known(self) -> list[int]:
        return list(self._known)

    def state(self) -> Data:
        return {"known": self.known, "queue": np.array(self._queue)}

    def restore(self, state: Data) -> None:
        self._known = {known: self._space.read([known]) for known in state["known"]}
        self._queue = [(known, action) for known, action in state["queue"].tolist()]
