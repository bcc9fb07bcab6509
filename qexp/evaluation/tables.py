"""Scoring action tables on a known model: exactly, or by sampling its episodes."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.core.cores import on_all_cores
from qexp.envs.model import END, Model

_NEGLIGIBLE = 1e-14


@kernel
def _flow(
    model: tuple[Array, ...], horizon: int, actions: Array, returns: Array, reach: Array
) -> None:
    start, chance, successor, reward = model
    states = len(start)
    for candidate in range(len(actions)):
        # Only the states that this policy can reach take part, numbered as they are found.
        order, place, count = np.empty(states, np.int64), np.full(states, -1), 0
        for state in range(states):
            if start[state] > 0:
                order[count], place[state] = state, count
                count += 1
        links = np.empty((states * chance.shape[2], 2), np.uint64)
        shares, income = np.empty(len(links)), np.zeros(states)
        here = edges = 0
        while here < count:
            state = order[here]
            action = actions[candidate, state]
            for slot in range(chance.shape[2]):
                income[here] += chance[state, action, slot] * reward[state, action, slot]
                following = successor[state, action, slot]
                if following != END:
                    if place[following] < 0:
                        order[count], place[following] = following, count
                        count += 1
                    links[edges, 0], links[edges, 1] = here, place[following]
                    shares[edges] = chance[state, action, slot]
                    edges += 1
            here += 1
        mass, moved = np.empty(count), np.empty(count)
        for here in range(count):
            mass[here] = start[order[here]]
        total = 0.0
        for _ in range(horizon):
            left = 0.0
            for here in range(count):
                total += mass[here] * income[here]
                left += mass[here]
                moved[here] = 0
            if left < _NEGLIGIBLE:
                break
            for edge in range(edges):
                moved[links[edge, 1]] += shares[edge] * mass[links[edge, 0]]
            mass, moved = moved, mass
        returns[candidate], reach[candidate] = total, count


def exact_returns(model: Model, actions: Array) -> tuple[Array, Array]:
    """For action tables [candidate, state]: expected returns, and the states each can reach."""
    actions = np.ascontiguousarray(actions, dtype=np.int8)
    returns, reach = np.empty((2, len(actions)))
    arrays = model.start, model.chance, model.successor, model.reward

    def work(part: int, parts: int) -> None:
        rows = slice(part * len(actions) // parts, (part + 1) * len(actions) // parts)
        _flow(arrays, model.horizon, actions[rows], returns[rows], reach[rows])

    on_all_cores(work, len(actions) // 16)
    # Rounded, so that policies of equal worth tie.
    return returns.round(10), reach


def exact_return(model: Model, actions: Array) -> float:
    return float(exact_returns(model, actions[None])[0][0])


@kernel
def _draw(chances: Array, uniform: float) -> int:
    last = 0
    for index in range(len(chances)):
        if chances[index] > 0:
            last = index
            uniform -= chances[index]
            if uniform < 0:
                break
    return last


@kernel
def uniform_from(seed: int, counter: int) -> float:
    """The `counter`-th draw of the episode `seed`, by the SplitMix64 hash."""
    x = (np.uint64(seed) << np.uint64(32) | np.uint64(counter)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((x ^ (x >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@kernel
def uniforms_from(seeds: Array, count: int) -> Array:
    draws = np.empty((count, len(seeds)))
    for counter in range(count):
        for episode in range(len(seeds)):
            draws[counter, episode] = uniform_from(seeds[episode], counter)
    return draws


@kernel
def _sample(
    model: tuple[Array, ...], horizon: int, actions: Array, seeds: Array
) -> tuple[Array, Array, int]:
    start, chance, successor, reward = model
    returns, reach = np.zeros((len(actions), len(seeds))), np.zeros(len(actions))
    opening = np.empty(len(seeds), np.int64)
    for episode in range(len(seeds)):
        opening[episode] = _draw(start, uniform_from(seeds[episode], 0))
    steps = 0
    for candidate in range(len(actions)):
        seen = np.zeros(len(start), np.bool_)
        for episode in range(len(seeds)):
            state = opening[episode]
            for time in range(1, horizon + 1):
                reach[candidate] += not seen[state]
                seen[state] = True
                action = actions[candidate, state]
                slot = _draw(chance[state, action], uniform_from(seeds[episode], time))
                returns[candidate, episode] += reward[state, action, slot]
                state = successor[state, action, slot]
                steps += 1
                if state == END:
                    break
    return returns, reach, steps


def sampled_returns(model: Model, actions: Array, seeds: Array) -> tuple[Array, Array, int]:
    """Returns [candidate, episode], how many states each candidate visited, and the steps taken."""
    arrays = model.start, model.chance, model.successor, model.reward
    return _sample(arrays, model.horizon, np.ascontiguousarray(actions, dtype=np.int8), seeds)
