"""Exact expected returns on a transition model, by dynamic programming.

A policy is given as an action table, which has its action in each of the model's states.
"""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.core.cores import on_all_cores
from qexp.envs.playing.transition_model import END, TransitionModel
from qexp.envs.spaces.space import Space
from qexp.evaluation.candidates import Candidates

_NEGLIGIBLE = 1e-14


@kernel
def _values_by_doubling(rewards: Array, successors: Array, horizon: int) -> Array:
    """Evaluate a deterministic model, in which two jumps of n steps make one of 2n."""
    values, longer = np.zeros(len(rewards)), np.empty(len(rewards))
    further = np.empty_like(successors)
    while horizon:
        if horizon & 1:
            for state in range(len(rewards)):
                longer[state] = rewards[state] + values[successors[state]]
            values, longer = longer, values
        for state in range(len(rewards)):
            longer[state] = rewards[state] + rewards[successors[state]]
            further[state] = successors[successors[state]]
        rewards, longer, successors, further = longer, rewards, further, successors
        horizon >>= 1
    return values


@kernel
def _values_by_steps(
    rewards: Array, successors: Array, probabilities: Array, horizon: int
) -> Array:
    values, longer = np.zeros(len(rewards)), np.empty(len(rewards))
    for _ in range(horizon):
        change = 0.0
        for state in range(len(rewards)):
            total = rewards[state]
            for slot in range(probabilities.shape[1]):
                total += probabilities[state, slot] * values[successors[state, slot]]
            longer[state], change = total, max(change, abs(total - values[state]))
        values, longer = longer, values
        if change < _NEGLIGIBLE:
            break
    return values


@kernel
def _values(model: tuple[Array, ...], horizon: int, actions: Array) -> Array:
    _, probability, successor, reward = model
    states, _, outcomes = probability.shape
    # One more state stands for the end: it pays nothing and leads to itself.
    rewards, probabilities = np.zeros(states + 1), np.zeros((states + 1, outcomes))
    successors = np.full((states + 1, outcomes), states, np.uint32)
    for state in range(states):
        action = actions[state]
        for slot in range(outcomes):
            probabilities[state, slot] = probability[state, action, slot]
            rewards[state] += probabilities[state, slot] * reward[state, action, slot]
            if successor[state, action, slot] != END:
                successors[state, slot] = successor[state, action, slot]
    if outcomes == 1:
        return _values_by_doubling(rewards, successors.ravel(), horizon)[:states]
    return _values_by_steps(rewards, successors, probabilities, horizon)[:states]


@kernel
def _expect(model: tuple[Array, ...], horizon: int, actions: Array, returns: Array) -> None:
    start = model[0]
    for candidate in range(len(actions)):
        values = _values(model, horizon, actions[candidate])
        for state in range(len(start)):
            returns[candidate, 0] += start[state] * values[state]
            returns[candidate, 1] += values[state] / len(start)


def action_tables(candidates: Candidates, model: TransitionModel, space: Space) -> Array:
    """Return each candidate's action in each of the model's states, as [candidate, state].

    Every exact score goes through here, since it holds only for a policy that is such a table.
    """
    return space.listed(candidates.decide(model.features))


def state_values(model: TransitionModel, actions: Array) -> Array:
    """Return the expected return from each state, for one action table."""
    return _values(model.arrays, model.horizon, np.ascontiguousarray(actions, dtype=np.int16))


def exact_returns(model: TransitionModel, actions: Array) -> tuple[Array, Array]:
    """Evaluate several action tables, on all cores.

    Args:
        model: The transition model.
        actions: The action tables, as [candidate, state].

    Returns:
        Each candidate's expected return from the start, and its mean over all states.
    """
    actions = np.ascontiguousarray(actions, dtype=np.int16)
    returns = np.zeros((len(actions), 2))

    def work(part: int, parts: int) -> None:
        rows = slice(part * len(actions) // parts, (part + 1) * len(actions) // parts)
        _expect(model.arrays, model.horizon, actions[rows], returns[rows])

    on_all_cores(work, len(actions) // 16)
    # Rounded, so that policies of equal worth tie.
    from_start, from_anywhere = returns.round(10).T
    return from_start, from_anywhere


def exact_return(model: TransitionModel, actions: Array) -> float:
    """Return one action table's expected return from the start."""
    return float(exact_returns(model, actions[None])[0][0])
