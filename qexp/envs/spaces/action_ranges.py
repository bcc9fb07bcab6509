"""Where a continuous action's useful values lie, for envs whose bounds do not say."""

from dataclasses import replace

from qexp.core.errors import InputError
from qexp.core.notices import warn
from qexp.envs.spaces.space import Space

#: Bounds that are further apart than this are taken for a formality.
WIDEST = 1000


def within_ranges(space: Space, ranges: list[tuple[float, float]] | None) -> Space:
    """Narrow the continuous controls to env.action_ranges: one for each, or one for all."""
    if not ranges or space.controls is None:
        return space
    parts = list(space.controls.parts)
    continuous = [index for index, part in enumerate(parts) if not part.discrete]
    if len(ranges) not in (1, len(continuous)):
        raise InputError(
            f"env.action_ranges has {len(ranges)} ranges, and the action has {len(continuous)} "
            "continuous numbers. Give one [low, high] for each, or one for all."
        )
    for place, index in enumerate(continuous):
        part, (low, high) = parts[index], ranges[place % len(ranges)]
        least = -1e30 if part.low is None else part.low
        most = 1e30 if part.high is None else part.high
        if not least <= low < high <= most:
            raise InputError(
                f"env.action_ranges gives {part.name} the range [{low:g}, {high:g}]. Give a low "
                f"and a higher high within the env's own bounds, {_bounds(part.low, part.high)}."
            )
        parts[index] = replace(part, low=low, high=high)
    controls = replace(space.controls, parts=tuple(parts))
    return replace(space, controls=controls)


def check_action_ranges(space: Space, optimizer: str, finds_scale: bool) -> None:
    """Refuse bounds that say nothing, since a policy's outputs are stretched over them.

    Args:
        space: The env's declared space.
        optimizer: The optimizer's name, for the message.
        finds_scale: Whether it can search an action that has only one bound.

    Raises:
        InputError: The user must give env.action_ranges.
    """
    for part in space.controls.parts if space.controls else ():
        if part.low is None and part.high is None:
            # By custom such actions are of order 1, which is how outputs begin.
            doubt = ""
            warn(
                f"The env's actions have no bounds: {part.name} is sought around -1 to 1. "
                "If its useful values lie elsewhere, set env.action_ranges."
            )
        elif part.low is None or part.high is None:
            doubt = "" if finds_scale else f"optimizer={optimizer} needs both bounds"
        else:
            is_loose = not part.discrete and part.high - part.low > WIDEST
            doubt = "a policy would try values all over that" if is_loose else ""
        if doubt:
            raise InputError(
                f"The env lets the action's number {part.name} run from "
                f"{_bounds(part.low, part.high)}, and {doubt}. Say where its useful values lie, "
                "as in 'env.action_ranges=[[0,200]]': one [low, high] for each number, or for all."
            )


def _bounds(low: float | None, high: float | None) -> str:
    return f"{'-inf' if low is None else f'{low:g}'} to {'inf' if high is None else f'{high:g}'}"
