"""The episodes that solve a deterministic task, and a random policy's chance of playing one."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.core.errors import InputError
from qexp.envs.playing.transition_model import END, TransitionModel

MAX_MOVES = 2_000_000
#: Where a move leads if no reward can follow, or if it ends a rewarded episode. As indices they
#: name the last two of an array.
LOST, WON = -2, -1


@kernel
def _chances_of_winning(following: Array, states: Array, shares: Array) -> Array:
    """[node]. Every move leads to a later node, so one pass backwards is enough."""
    chances = np.zeros(len(states) + 2)
    chances[WON] = 1
    for node in range(len(states) - 1, -1, -1):
        for action in range(shares.shape[1]):
            chances[node] += shares[states[node], action] * chances[following[node, action]]
    return chances


class Rewarded:
    """An episode is rewarded if it gives up at most `slack` of the best return from its start.

    A *node* is a state, a time and the return given up so far, from which a reward is in reach.
    """

    def __init__(self, model: TransitionModel, slack: float) -> None:
        self.horizon, self.actions = model.horizon, model.chance.shape[1]
        certain = model.chance.argmax(axis=2)[..., None]
        self._successor, reward = (
            np.take_along_axis(each, certain, 2)[..., 0] for each in (model.successor, model.reward)
        )
        #: [steps left, state]: the best return. The extra last state is what END indexes.
        best = np.zeros((self.horizon + 1, len(model.start) + 1))
        for left in range(1, self.horizon + 1):
            best[left, :-1] = (reward + best[left - 1, self._successor]).max(axis=1)
        self._least = best[-1] - slack - 1e-9
        starts = np.flatnonzero(model.start).tolist()
        self._first = {state: node for node, state in enumerate(starts)}
        nodes = [(state, self.horizon, 0.0) for state in starts]
        numbers, following = dict[tuple[int, int, float], int](), list[list[int]]()
        for state, left, lost in nodes:  # grows as nodes are found
            after = self._successor[state]
            losses = (lost + best[left, state] - reward[state] - best[left - 1, after]).round(9)
            following.append(row := [LOST] * self.actions)
            for action in np.flatnonzero(losses <= slack + 1e-9).tolist():
                node = int(after[action]), left - 1, float(losses[action])
                if after[action] == END or left == 1:
                    row[action] = WON
                else:
                    row[action] = numbers.setdefault(node, len(nodes))
                    nodes += [node] * (row[action] == len(nodes))
            if len(nodes) * self.actions > MAX_MOVES:
                raise InputError(
                    f"The episodes that reach the mark have over {MAX_MOVES:,} different moves, "
                    "which is the limit. Raise env.solved, or lower env.max_steps."
                )
        self._following, self._states = np.array(following), np.array([each[0] for each in nodes])

    def weigh(self, weights: Array) -> None:
        """Follow the policy that takes actions in proportion to `weights` [state, action]."""
        self._shares = weights / weights.sum(axis=1, keepdims=True)
        self._winning = _chances_of_winning(self._following, self._states, self._shares)

    def chance(self, start: int) -> float:
        return float(self._winning[self._first[start]])

    def holds(self, start: int, total: float) -> bool:
        """Whether an episode with this return is rewarded."""
        return bool(total >= self._least[start])

    def draw(self, start: int, rewarded: bool, rng: np.random.Generator) -> list[int]:
        """The policy's actions in an episode, given whether it is rewarded."""
        state, node, actions = start, self._first[start], list[int]()
        while state != END and len(actions) < self.horizon:
            after = np.full(self.actions, LOST) if node == LOST else self._following[node]
            fitting = self._winning[after] if rewarded else 1 - self._winning[after]
            bounds = (self._shares[state] * fitting).cumsum()
            actions.append(
                action := int(bounds[:-1].searchsorted(rng.random() * bounds[-1], "right"))
            )
            state, node = self._successor[state, action], after[action]
        return actions

    def every_sequence(self, start: int) -> tuple[Array, Array, Array]:
        """All sequences [sequence, time], each one's chance, and whether it is rewarded.

        Once an episode is over, all actions are equally likely.
        """
        sequences = np.indices([self.actions] * self.horizon).reshape(self.horizon, -1).T
        states, nodes = np.full((2, len(sequences)), [[start], [self._first[start]]])
        chances = np.ones(len(sequences))
        for actions in sequences.T:
            over = states == END
            chances *= np.where(over, 1 / self.actions, self._shares[states, actions])
            nodes = np.where(nodes < 0, nodes, self._following[nodes.clip(0), actions])
            states = np.where(over, END, self._successor[states, actions])
        return sequences, chances, nodes == WON
