"""A user's own function as a teacher, with a check of every action that it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError, QexpError, describe
from qexp.core.given import given, name_and_digest
from qexp.core.importing import function_named
from qexp.core.notices import warn
from qexp.envs.playing.copies import Copies
from qexp.evaluation.actors import Actor


def teacher_function(source: str) -> Any:
    """Return the function that `optimizer.teacher` names, or that was given in Python."""
    if name_and_digest(source):
        return given("teacher", source)[1]
    try:
        return function_named(source)
    except InputError as error:
        raise InputError(f"optimizer.teacher={source}: {error}") from error.__cause__


@dataclass
class FunctionTeacher(Actor):
    """Asks a function about the raw observations of some copies of the env."""

    function: Callable[[Any], Any]
    copies: Copies

    def act(self, features: Array, masks: Array | None, slots: Array) -> Array:
        """Return the function's actions as decisions, on the nearest levels if there are any."""
        space = self.copies.space
        rows = np.array([self._ask(self.copies.observation(slot)) for slot in slots.tolist()])
        if not space.actions:
            return rows
        decided = space.nearest_choice(rows)
        for row in [] if masks is None else np.flatnonzero(~masks[range(len(rows)), decided]):
            action = space.action_in_words(decided[row])
            raise _fault(
                f"chose {action}, which the action mask forbids,",
                self.copies.observation(slots[row]),
                "Let it choose among the allowed actions.",
            )
        return decided

    def _ask(self, observation: Any) -> Array:
        """Return the function's action as a row of numbers that the env allows."""
        try:
            action = self.function(observation)
        except Exception as error:
            fix = "It is called with one observation, as the env's step returns it."
            raise _fault(f"raised {describe(error)}", observation, fix) from error
        allowed: Any = self.copies.env(0).action_space
        try:
            numbers = np.asarray(action, float).reshape(allowed.shape)
        except (TypeError, ValueError):
            numbers = np.array(np.nan)
        is_valid = bool(np.isfinite(numbers).all())
        if is_valid and np.issubdtype(allowed.dtype, np.floating):
            inside = numbers.clip(allowed.low, allowed.high)
            if not np.allclose(inside, numbers):
                warn("The teacher's actions are clipped to the bounds of the env's action space.")
            numbers = inside
        elif is_valid:
            whole = numbers.astype(allowed.dtype)
            is_valid = np.array_equal(whole, numbers) and whole in allowed
        if not is_valid:
            raise _fault(f"gave {action!r:.60}", observation, f"Return an action of {allowed}.")
        return numbers.ravel()


def _fault(what: str, observation: Any, fix: str) -> QexpError:
    return QexpError(f"The teacher {what} for the observation {observation!r:.80}. {fix}")
