"""The grid worlds of Neumann, de Heer and Phillipson (2023) as a Gymnasium environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.envs.playing.transition_model import Outcome, Transitions
from qexp.envs.shipped.grid_map import GOAL, PENALTY, START, moved, parse_map
from qexp.envs.shipped.shipped_env import ShippedEnv, StepResult

CELL_COLOURS = {".": "#f4f4f4", "S": "#cfe6f7", "G": "#7fcdb0", "W": "#444444", "P": "#eba46b"}
WALKER_COLOURS = "#0072B2", "#CC79A7", "#D55E00", "#000000"
CELL_PIXELS = 40


class GridWorld(ShippedEnv):
    """The observation is `row * width + column`. Actions: 0 up, 1 right, 2 down, 3 left."""

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 3}  # noqa: RUF012

    def __init__(
        self,
        layout: Sequence[str],
        p: float = 1.0,
        penalties: bool = True,
        goal_reward: float = 200.0,
        penalty_reward: float = -200.0,
        step_reward: float = -10.0,
        max_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        if not 0 <= p <= 1:
            raise InputError(f"p={p} is not a probability. Give a number from 0 to 1.")
        self.rows = parse_map("\n".join(layout), "the layout")
        self.desc = np.array([list(row) for row in self.rows])
        self.render_mode = render_mode
        self.observation_space = spaces.Discrete(self.desc.size)
        self.action_space = spaces.Discrete(4)
        self._width, self._slip = len(self.rows[0]), ((0, p), (1, (1 - p) / 2), (3, (1 - p) / 2))
        paid = {GOAL: goal_reward, PENALTY: penalty_reward if penalties else step_reward}
        #: For each cell, what a step into it pays and whether it is a goal.
        self._reward_at = [paid.get(symbol, step_reward) for symbol in self.desc.flat]
        self._is_goal = (self.desc.ravel() == GOAL).tolist()
        self._known: dict[tuple[int, int], list[Outcome]] = {}
        is_start = self.desc.ravel() == START
        self._starts = np.flatnonzero(is_start).tolist()
        self.initial_state_distrib = is_start / len(self._starts)
        self.s = self._starts[0]
        self.step_limit = self.desc.size if max_steps is None else max_steps

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        if (outcomes := self._known.get((state, action))) is None:
            outcomes = self._known[state, action] = []
            for offset, probability in self._slip:
                if probability:
                    y, x = moved(self.rows, divmod(state, self._width), (action + offset) % 4)
                    cell = y * self._width + x
                    outcomes.append((probability, cell, self._reward_at[cell], self._is_goal[cell]))
        return outcomes

    def places(self, state: int) -> list[int]:
        """Return the cell of each walker."""
        return [state]

    @property
    def P(self) -> Transitions:
        """The transitions, in the form of Gymnasium's toy-text environments."""
        return {s: {a: [*self._outcomes(s, a)] for a in range(4)} for s in range(self.desc.size)}

    def _start_episode(self) -> int:
        self.s = self._starts[self.np_random.integers(len(self._starts))]
        return self.s

    def step(self, action: int) -> StepResult:
        if action not in (0, 1, 2, 3):
            raise InputError(f"{action!r} is not an action. Use 0 up, 1 right, 2 down or 3 left.")
        draw = self.np_random.random()
        for probability, self.s, reward, terminated in self._outcomes(self.s, int(action)):  # noqa: B007, B020
            draw -= probability
            if draw < 0:
                break
        return self.s, reward, terminated, self._count_step(), {}

    def render(self) -> Any:
        walkers = [divmod(cell, self._width) for cell in self.places(self.s)]
        if self.render_mode == "ansi":
            rows = list(self.rows)
            for y, x in walkers:
                rows[y] = f"{rows[y][:x]}@{rows[y][x + 1 :]}"
            return "\n".join(rows)
        return self._picture(walkers) if self.render_mode == "rgb_array" else None

    def _picture(self, walkers: list[tuple[int, int]]) -> Array:
        from PIL import Image, ImageDraw

        def box(y: int, x: int, inset: int) -> tuple[int, int, int, int]:
            left, top, side = x * CELL_PIXELS, y * CELL_PIXELS, CELL_PIXELS - inset
            return left + inset, top + inset, left + side, top + side

        image = Image.new("RGB", (self._width * CELL_PIXELS, len(self.rows) * CELL_PIXELS), "white")
        pen = ImageDraw.Draw(image)
        for (y, x), symbol in np.ndenumerate(self.desc):
            pen.rectangle(box(y, x, 1), CELL_COLOURS[symbol])
            if symbol in (START, GOAL, PENALTY):
                pen.text(box(y, x, 4)[:2], symbol, "black")
        for (y, x), shade in zip(walkers, WALKER_COLOURS, strict=False):
            pen.ellipse(box(y, x, 11), shade)
        return np.array(image)
