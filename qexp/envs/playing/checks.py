"""How an env behaves: whether a seed decides an episode, whatever else plays."""

import hashlib
import math
import random
from dataclasses import dataclass, field

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.playing.agreement import random_actions
from qexp.envs.playing.copies import Copies

EPISODES, STEPS_EACH = 4, 25
#: The fewest steps for which an episode is played again, however small the budget.
LEAST_REPEATED = 3


@dataclass(frozen=True)
class EnvChecks:
    """What a short trial showed."""

    #: The same seed and actions give the same episode, in any copy and after any others.
    repeatable: bool = True
    #: That still holds while several copies play in turns.
    independent: bool = True
    masked: bool = False
    #: The features that the trial saw, and a digest of all that it saw if that repeats.
    seen: Array = field(default_factory=lambda: np.empty(0))
    digest: str | None = None


def observe(copies: Copies, steps: float = math.inf) -> EnvChecks:
    """Plays a few episodes in one copy, then backwards in another, and then side by side.

    To keep within `steps`, only their beginnings are played again, so the digest stays the same.
    """
    space, episodes = copies.space, list(range(EPISODES))
    plans = [random_actions(space, np.random.default_rng(seed), STEPS_EACH) for seed in episodes]
    masked = drew_globally = False

    def play(slots: dict[int, int], length: int) -> list[Array]:
        nonlocal masked, drew_globally
        traces = {
            episode: [np.r_[copies.reset(np.array([4 * episode + 3]), np.array([slot]))[0], 0, 0]]
            for episode, slot in slots.items()
        }
        before = _global_draws()
        for time in range(length):
            for episode, slot in slots.items():
                if not traces[episode][-1][-1]:
                    masked |= copies.masks(np.array([slot])) is not None
                    step = copies.step(plans[episode][time][None], np.array([slot]))
                    over = step.terminated | step.truncated
                    traces[episode].append(np.r_[step.features[0], step.rewards, over])
        drew_globally |= _global_draws() != before
        return list(map(np.array, traces.values()))

    first = [play({episode: 0}, STEPS_EACH)[0] for episode in episodes]
    left = steps - sum(len(trace) - 1 for trace in first)
    length = int(np.clip(left / (2 * EPISODES), LEAST_REPEATED, STEPS_EACH))
    beginnings = [trace[: length + 1] for trace in first]
    again = [play({episode: 1}, length)[0] for episode in reversed(episodes)][::-1]
    repeatable = all(map(np.array_equal, beginnings, again))
    independent = repeatable and not drew_globally
    if independent:
        together = [trace for at in episodes[::2] for trace in play({at: 0, at + 1: 1}, length)]
        independent = all(map(np.array_equal, beginnings, together))
    whole = np.concatenate(first)
    digest = hashlib.sha256(whole.astype(np.float32).tobytes()).hexdigest() if repeatable else None
    return EnvChecks(repeatable, independent, masked, whole[:, :-2], digest)


def _global_draws() -> object:
    _, key, position, *_ = np.random.get_state()
    return random.getstate(), np.asarray(key).tobytes(), position
