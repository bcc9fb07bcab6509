"""The exact returns of action tables on a known model, by dynamic programming."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.core.cores import on_all_cores
from qexp.envs.playing.transition_model import END, TransitionModel
from qexp.envs.spaces.space import Space
from qexp.evaluation.candidates import Candidates

_NEGLIGIBLE = 1e-14


@kernel
def _values_by_doubling(income: Array, following: Array, horizon: int) -> Array:
    """With one outcome per move, two jumps of n steps make one of 2n."""
    values, longer = np.zeros(len(income)), np.empty(len(income))
    further = np.empty_like(following)
    while horizon:
        if horizon & 1:
            for state in range(len(income)):
                longer[state] = income[state] + values[following[state]]
            values, longer = longer, values
        for state in range(len(income)):
            longer[state] = income[state] + income[following[state]]
            further[state] = following[following[state]]
        income, longer, following, further = longer, income, further, following
        horizon >>= 1
    return values


@kernel
def _values_by_steps(income: Array, following: Array, shares: Array, horizon: int) -> Array:
    values, longer = np.zeros(len(income)), np.empty(len(income))
    for _ in range(horizon):
        change = 0.0
        for state in range(len(income)):
            total = income[state]
            for slot in range(shares.shape[1]):
                total += shares[state, slot] * values[following[state, slot]]
            longer[state], change = total, max(change, abs(total - values[state]))
        values, longer = longer, values
        if change < _NEGLIGIBLE:
            break
    return values


@kernel
def _values(model: tuple[Array, ...], horizon: int, actions: Array) -> Array:
    _, chance, successor, reward = model
    states, _, outcomes = chance.shape
    # One more state stands for the end: it pays nothing and leads to itself.
    income, shares = np.zeros(states + 1), np.zeros((states + 1, outcomes))
    following = np.full((states + 1, outcomes), states, np.uint32)
    for state in range(states):
        action = actions[state]
        for slot in range(outcomes):
            shares[state, slot] = chance[state, action, slot]
            income[state] += shares[state, slot] * reward[state, action, slot]
            if successor[state, action, slot] != END:
                following[state, slot] = successor[state, action, slot]
    if outcomes == 1:
        return _values_by_doubling(income, following.ravel(), horizon)[:states]
    return _values_by_steps(income, following, shares, horizon)[:states]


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
    """The expected return from each state, for one action table."""
    return _values(model.arrays, model.horizon, np.ascontiguousarray(actions, dtype=np.int16))


def exact_returns(model: TransitionModel, actions: Array) -> tuple[Array, Array]:
    """For action tables [candidate, state]: expected returns from the start, and from anywhere."""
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
    return float(exact_returns(model, actions[None])[0][0])
