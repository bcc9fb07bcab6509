"""Known transition models, and their optimum by dynamic programming."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.shipped import blackjack
from qexp.envs.spaces.space import Space

#: The successor of an outcome that ends the episode.
END = -1
# (probability, next state, reward, whether the episode ends), as in Gymnasium's toy-text envs.
Outcome = tuple[float, Any, float, bool]
Transitions = Mapping[Any, Mapping[int, Sequence[Outcome]]]


@dataclass(frozen=True, eq=False)
class TransitionModel:
    """A finite-horizon Markov decision process over the states that an episode can reach.

    `probability`, `successor` and `reward` are arrays [state, action, outcome].
    """

    #: [state, feature]: what the policy observes in each state.
    features: Array
    #: [state]: the probability that an episode begins there.
    start: Array
    probability: Array
    successor: Array
    reward: Array
    horizon: int

    @property
    def arrays(self) -> tuple[Array, ...]:
        """The model in the form that kernels take."""
        return self.start, self.probability, self.successor, self.reward

    def _backward_induction(self, backup: Callable[[Array], Array]) -> Array:
        """Apply `backup` to the successors' values once for each step, or until nothing changes."""
        # The extra last entry is what END indexes.
        values = np.zeros(len(self.start) + 1)
        for _ in range(self.horizon):
            by_action = backup(values[self.successor])
            if np.array_equal(best := by_action.max(axis=1), values[:-1]):
                break
            values[:-1] = best
        return by_action

    @cached_property
    def action_values(self) -> Array:
        """The best expected return after each action, with the whole step limit left."""
        immediate = (self.probability * self.reward).sum(axis=2)
        return self._backward_induction(
            lambda later: immediate + (self.probability * later).sum(axis=2)
        )

    @cached_property
    def optimum(self) -> float:
        """The best expected return from the start."""
        return round(float(self.start @ self.action_values.max(axis=1)), 10)

    @cached_property
    def return_bounds(self) -> tuple[float, float]:
        """The least and the greatest return that any episode can have."""
        return -self._highest_return(-self.reward), self._highest_return(self.reward)

    def _highest_return(self, reward: Array) -> float:
        possible = np.where(self.probability > 0, reward, -np.inf)
        by_action = self._backward_induction(lambda later: (possible + later).max(axis=2))
        return float(by_action[self.start > 0].max())

    @property
    def is_trivial(self) -> bool:
        """Whether the worst policy is as good as the best, as when no goal is in reach."""
        return -replace(self, reward=-self.reward).optimum == self.optimum

    def starting_anywhere(self) -> Self:
        """Return the model in which every state is equally likely to be the start."""
        return replace(self, start=np.full(len(self.start), 1 / len(self.start)))

    def fidelity(self, actions: Array) -> float:
        """Return the share of states in which `actions` names an optimal action."""
        chosen = self.action_values[np.arange(len(actions)), actions]
        return float(np.mean(chosen >= self.action_values.max(axis=1) - 1e-6))


def steps_by_its_transitions(env: Any) -> bool:
    """Return whether the env is known to follow its `P` alone. A user's is not trusted to."""
    ours = type(env).__module__.startswith(("gymnasium.envs.toy_text.", "qexp.envs."))
    return (
        ours
        and hasattr(env, "initial_state_distrib")
        and not getattr(env, "fickle_passenger", False)
    )


def model_of(env: Any, space: Space, horizon: int) -> TransitionModel | None:
    """Build the transition model of an unwrapped env, or return None if it is not known.

    Only the states that can be reached from a start are kept, in the order in which they are found.
    """
    if steps_by_its_transitions(env):
        starts: Mapping[Any, float] = {
            state: share for state, share in enumerate(env.initial_state_distrib) if share
        }
        transitions: Transitions = env.P
    elif type(env).__module__ == "gymnasium.envs.toy_text.blackjack":
        transitions, starts = blackjack.transitions(env.natural, env.sab)
    else:
        return None
    states = list(starts)
    number = {state: index for index, state in enumerate(states)}
    listed = []
    for state in states:  # grows as successors are found
        listed.append({a: [o for o in each if o[0] > 0] for a, each in transitions[state].items()})
        for _, successor, _, ends in itertools.chain(*listed[-1].values()):
            if not ends and successor not in number:
                number[successor] = len(states)
                states.append(successor)
    width = max(len(outcomes) for row in listed for outcomes in row.values())
    rows = np.zeros((len(states), 3, len(space.choices), width))
    rows[:, 1] = END
    for row, own in zip(rows, listed, strict=True):
        for action, outcomes in own.items():
            for slot, (probability, successor, reward, ends) in enumerate(outcomes):
                row[:, action, slot] = probability, END if ends else number[successor], reward
    probabilities, successors, rewards = np.ascontiguousarray(rows.swapaxes(0, 1))
    start = np.array([starts.get(state, 0.0) for state in states])
    # Blackjack's states carry a hidden fourth entry after the observation.
    shown = [state[:3] if isinstance(state, tuple) else state for state in states]
    return TransitionModel(
        space.read(shown), start, probabilities, successors.astype(np.int32), rewards, horizon
    )
