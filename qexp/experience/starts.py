"""Exploring starts: a batch env whose episodes begin in every state, with every action."""

from typing import Any

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.cost import Meter
from qexp.envs.playing.batch import BatchEnv, Step
from qexp.envs.task import Task

_NO, _YES = np.array([False]), np.array([True])


class ExploringStarts(BatchEnv):
    """Sets its one slot to each state seen so far, once per action, in shuffled rounds.

    It learns of states only by arriving in them, so it needs no model. It has no time limit.

    Args:
        task: Its env must be one whose state can be set.
        meter: It counts the steps.
        rng: It shuffles the rounds, and draws the env's outcomes.
        known: The states that an earlier stage has met.
    """

    path = "gymnasium"

    def __init__(
        self, task: Task, meter: Meter, rng: np.random.Generator, known: list[int]
    ) -> None:
        super().__init__(task.space, meter, width=1)
        meter.note_access("state")
        # Only known envs can be set, so the checks of `Copies` would cost time and find nothing.
        self._env: Any = task.env_factory.make().unwrapped
        self._env.np_random = self._rng = rng
        self._actions = self.space.env_actions(np.arange(len(self.space.actions)))
        #: The features of each state that was met.
        self.known = {state: self.space.read([state]) for state in known}
        self._queue: list[tuple[int, int]] = []
        #: The action whose turn it is, in the state of the latest reset.
        self.action = 0

    def _meet(self, state: int) -> Array:
        """Return a state's features. A new state's actions join the present round."""
        if state not in self.known:
            self.known[state] = self.space.read([state])
            for action in range(len(self._actions)):
                self._queue.insert(self._rng.integers(len(self._queue) + 1), (state, action))
        return self.known[state]

    def reset(self, seeds: Array, slots: Array) -> Array:
        """Set the next state of the round, whatever the seed."""
        if not self._queue:
            self._queue = [(s, a) for s in self.known for a in range(len(self._actions))]
            self._rng.shuffle(self._queue)
            # One look per known state finds the other starts, where there are several.
            for _ in range(len(self.known) + 1):
                self._meet(int(self._env.reset()[0]))
        self._env.s, self.action = self._queue.pop()
        return self.known[self._env.s]

    def _step(self, actions: Array, slots: Array) -> Step:
        before = self.known[self._env.s]
        _, reward, terminated, _, _ = self._env.step(self._actions[actions.item()])
        # No episode may start where one has ended, and nothing follows from there.
        after = before if terminated else self._meet(int(self._env.s))
        return Step(after, np.array([reward], float), _YES if terminated else _NO, _NO)

    def state(self) -> Data:
        return {"known": list(self.known), "queue": np.array(self._queue)}

    def restore(self, state: Data) -> None:
        self.known = {known: self.space.read([known]) for known in state["known"]}
        self._queue = list(map(tuple, state["queue"].tolist()))
