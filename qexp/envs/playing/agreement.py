"""Checking a twin against the real env, step by step, before it is trusted."""

import copy
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.playing.batch import ONLY_SLOT
from qexp.envs.playing.copies import Copies
from qexp.envs.playing.twin import Twin
from qexp.envs.spaces.space import Space

TOLERANCE = 1e-4
# A state that lies on a threshold may fall to either side of it in float32.
NUDGES, NUDGE = 16, 1e-6


class _Move(NamedTuple):
    before: Array
    action: Array
    rng: np.random.Generator
    #: The next state, then the reward, then 1 if the episode ended.
    outcome: Array


def random_actions(space: Space, rng: np.random.Generator, count: int) -> Array:
    """Rows of controls, drawn evenly."""
    if space.controls is None:
        rows: Array = space.choices[rng.integers(len(space.actions), size=count)]
        return rows
    columns = []
    for part in space.controls.parts:
        if part.low is None or part.high is None:
            columns.append(np.clip(rng.normal(size=count), part.low, part.high))
        elif part.discrete:
            columns.append(rng.integers(int(part.low), int(part.high) + 1, count).astype(float))
        else:
            columns.append(rng.uniform(part.low, part.high, count))
    return np.column_stack(columns)


def wandering(space: Space) -> Callable[[Array], Array]:
    """Random play that holds each action for a while, and so gets further than dithering does."""
    rng, held = np.random.default_rng(0), list[Array]()

    def decide(features: Array) -> Array:
        if not held:
            held.extend([random_actions(space, rng, 1)] * min(int(rng.zipf(1.5)), 40))
        return held.pop()

    return decide


def _moves(
    twin: Twin, real: Copies, decide: Callable[[Array], Array], limit: int, steps: int
) -> Iterator[_Move]:
    env, episode, time = real.env(0).unwrapped, 0, 0
    for _ in range(steps):
        if time == 0:
            features, episode = real.reset(np.array([4 * episode + 3]), ONLY_SLOT), episode + 1
        before, action = twin.state_of(env, features[0]), real.space.action_rows(decide(features))
        rng = copy.deepcopy(env.np_random) if twin.draws else env.np_random
        features, rewards, terminated, truncated = real.step(action, ONLY_SLOT)
        time += 1
        over = terminated[0] or truncated[0]
        # At the step limit, either answer is right.
        ended = np.nan if time == limit else over
        yield _Move(before, action[0], rng, np.r_[twin.state_of(env, features[0]), rewards, ended])
        time = 0 if over else time


def disagreement(
    twin: Twin, real: Copies, decide: Callable[[Array], Array], limit: int, steps: int
) -> str | None:
    """The first of `steps` steps by `decide` in which the twin departs from the env, in words."""
    moves = list(_moves(twin, real, decide, limit, steps))
    expected = np.array([move.outcome for move in moves])
    largest, spread = abs(expected).max(axis=0), np.ptp(expected, axis=0)
    tolerance = TOLERANCE * np.where(spread > 0, np.minimum(largest, 10 * spread), largest) + 1e-9
    tolerance[-1] = 0.5
    found = _outcomes(twin, moves)
    for move, outcome in zip(moves, found, strict=True):
        wrong = _differing(outcome, move.outcome, tolerance)
        if wrong.any() and all(
            _differing(other, move.outcome, tolerance).any()
            for other in _outcomes(twin, _nudged(move))
        ):
            return _in_words(real.space, move, outcome, int(wrong.argmax()))
    return None


def _outcomes(twin: Twin, moves: list[_Move]) -> Array:
    # The Python form goes first, since it names a bad index where compiled code would crash.
    drawn = [twin.imitate(move.before, move.action, move.rng) for move in moves]
    states, actions = (np.array([move[part] for move in moves]) for part in (0, 1))
    outcomes = np.vstack(twin.step(states.T, actions)).T.astype(float)
    for row, result in zip(outcomes, drawn, strict=True):
        if result is not None:
            row[:] = np.vstack(result)[:, 0]
    return outcomes


def _nudged(move: _Move) -> list[_Move]:
    shifts = np.random.default_rng(0).uniform(-NUDGE, NUDGE, (NUDGES, len(move.before)))
    return [move._replace(before=move.before * (1 + shift) + shift / 10) for shift in shifts]


def _differing(found: Array, expected: Array, tolerance: Array) -> Array:
    wrong: Array = ~(abs(found - expected) <= tolerance) & ~np.isnan(expected)
    return wrong


def _in_words(space: Space, move: _Move, found: Array, place: int) -> str:
    names = [feature.name for feature in space.features]
    start = ", ".join(f"{name} {x:.6g}" for name, x in zip(names, move.before, strict=False))
    hidden = [f"hidden value {index}" for index in range(len(found) - len(names) - 2)]
    name = [*names, *hidden, "reward", "done"][place]
    return (
        f"from {start} with the action {' '.join(f'{x:.6g}' for x in move.action)}, the env "
        f"gives {name} {move.outcome[place]:.6g} and the compiled step {found[place]:.6g}"
    )
