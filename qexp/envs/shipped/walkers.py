"""Several walkers on one grid, who move at once and get in each other's way."""

import bisect
import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from qexp.core.errors import InputError
from qexp.envs.playing.transition_model import Outcome, Transitions
from qexp.envs.shipped.grid_map import GOAL, START, cells_of, distances_from
from qexp.envs.shipped.grid_world import GridWorld
from qexp.envs.shipped.shipped_env import StepResult

MAX_WALKERS = 4
#: States times actions times outcomes, past which the transition model is not offered.
MAX_MODEL_SIZE = 400_000


class Walkers(GridWorld):
    """The observation has each walker's cell as a digit, and the action a move for each.

    Walkers who want one cell, or each other's, stay where they are. One who reaches a goal is done,
    and blocks no one. The reward is the mean of theirs, and the episode ends when all are done.
    """

    def __init__(self, layout: Sequence[str], agents: int, **options: Any) -> None:
        super().__init__(layout, **options)
        self.agents, self._cells = agents, self.desc.size
        self.observation_space = spaces.Discrete(self._cells**agents)
        self.action_space = spaces.MultiDiscrete([4] * agents)
        # The map's starts are taken first, and then the cells nearest to them.
        near = distances_from(self.rows, cells_of(self.rows, START))
        free = [cell for cell in near if self.rows[cell[0]][cell[1]] != GOAL]
        if len(free) < agents:
            raise InputError(f"The map has no room for {agents} walkers. Lower env.agents.")
        free.sort(key=lambda cell: self.rows[cell[0]][cell[1]] not in ".S")
        self._starts = [self._packed([y * self._width + x for y, x in free[:agents]])]
        self.s = self._starts[0]
        del self.initial_state_distrib
        if (self._cells * 4 * 3) ** agents <= MAX_MODEL_SIZE:
            self.initial_state_distrib = np.arange(self._cells**agents) == self.s

    def _packed(self, cells: Sequence[int]) -> int:
        return functools.reduce(lambda state, cell: state * self._cells + cell, cells)

    def places(self, state: int) -> list[int]:
        return [state // self._cells**power % self._cells for power in range(self.agents)][::-1]

    def _settle(self, before: list[int], wanted: Sequence[int]) -> tuple[int, float, bool]:
        """Resolve collisions. Return the next state, the reward and whether all are done."""
        done, after = self._is_goal, list(wanted)
        while True:
            crowd, steps = Counter(after), set(zip(before, after, strict=True))
            blocked = [
                walker
                for walker, (old, new) in enumerate(zip(before, after, strict=True))
                if old != new and not done[new] and (crowd[new] > 1 or (new, old) in steps)
            ]
            if not blocked:
                break
            for walker in blocked:
                after[walker] = before[walker]
        rewards = (
            self._reward_at[new] for old, new in zip(before, after, strict=True) if not done[old]
        )
        return self._packed(after), sum(rewards) / self.agents, all(done[cell] for cell in after)

    def _destinations(self, cell: int, move: int) -> list[tuple[float, int]]:
        if self._is_goal[cell]:
            return [(1.0, cell)]
        return [outcome[:2] for outcome in self._outcomes(cell, move)]

    def joint_outcomes(self, state: int, moves: Sequence[int]) -> list[Outcome]:
        before = self.places(state)
        outcomes = []
        for slips in itertools.product(*map(self._destinations, before, moves)):
            probabilities, wanted = zip(*slips, strict=True)
            outcomes.append((math.prod(probabilities), *self._settle(before, wanted)))
        return outcomes

    @property
    def P(self) -> Transitions:
        """The actions are numbered with the first walker's move as the highest digit."""
        return _LazyTransitions(self)

    def step(self, action: Any) -> StepResult:
        moves = np.ravel(action).tolist()
        if len(moves) != self.agents or not set(moves) <= {0, 1, 2, 3}:
            raise InputError(f"{action!r} is not an action. Give each walker a move from 0 to 3.")
        before, wanted = self.places(self.s), []
        for cell, move, draw in zip(before, moves, self.np_random.random(self.agents), strict=True):
            destinations = self._destinations(cell, int(move))
            edges = itertools.accumulate(probability for probability, _ in destinations[:-1])
            wanted.append(destinations[bisect.bisect(list(edges), draw)][1])
        self.s, reward, terminated = self._settle(before, wanted)
        return self.s, reward, terminated, self._count_step(), {}


@dataclass(eq=False)
class _LazyTransitions(Mapping[int, dict[int, list[Outcome]]]):
    """Computes a state's transitions on request, since most states cannot be reached."""

    env: Walkers

    def __getitem__(self, state: int) -> dict[int, list[Outcome]]:
        choices = itertools.product(range(4), repeat=self.env.agents)
        return dict(enumerate(self.env.joint_outcomes(state, moves) for moves in choices))

    def __len__(self) -> int:
        return int(self.env.desc.size**self.env.agents)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))


def make_grid(agents: int = 1, **options: Any) -> GridWorld:
    """Make the grid world for one walker or for several."""
    if agents not in range(1, MAX_WALKERS + 1):
        raise InputError(f"agents={agents} must be a whole number from 1 to {MAX_WALKERS}.")
    return GridWorld(**options) if agents == 1 else Walkers(agents=agents, **options)


# Gymnasium looks for the render modes on an entry point.
make_grid.metadata = GridWorld.metadata  # type: ignore[attr-defined]
