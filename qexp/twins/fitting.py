"""Fitting the networks that predict a step: the change of state, the reward and the ending."""

from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.core.deadline import check_time
from qexp.core.lanes import f32
from qexp.models.network import Network
from qexp.optimizers.gradients.adam import Adam

#: A network's outputs. Each variable's change follows, each change's spread, and the reward's.
LAST_REWARD, ENDING, REWARD, CHANGES = range(4)
BATCH, RATE = 128, 0.01
LEAST_UPDATES, MOST_UPDATES, JUDGE_EVERY = 1200, 10_000, 100
#: Each network is judged on one in so many steps, from which it does not learn.
HELD_OUT = 8
#: Below this error, in units of a target's deviation, more precision is not sought.
FINE = 0.01
#: A spread's output is in this unit, so that small ones can be told apart.
SPREAD_UNIT = 0.25
#: How much spreads count beside the predictions themselves.
SPREAD_WEIGHT = 0.1


class Examples(NamedTuple):
    """A row for each step, with inputs, changes and rewards in units of their deviations."""

    inputs: Array
    changes: Array
    rewards: Array
    endings: Array
    #: Whether the state after the step means anything.
    goes_on: Array

    def take(self, rows: Array) -> "Examples":
        return Examples(*(column.take(rows, 0) for column in self))


def smooth_rectifier(sums: Array) -> Array:
    rectified: Array = 0.5 * (sums + np.sqrt(sums * sums + 1))
    return rectified


class Predictor(Network):
    """Its units are smooth, as most laws of motion are."""

    def __init__(self, examples: Examples, units: int) -> None:
        outputs = CHANGES + 2 * examples.changes.shape[1] + 1
        super().__init__([examples.inputs.shape[1], units, units, outputs], False, "twin.units")

    def _activated(self, sums: Array) -> Array:
        return smooth_rectifier(sums)

    def _slopes_at(self, activations: Array) -> Array:
        squares = activations * activations
        slopes: Array = squares / (squares + 0.25)
        return slopes


def spreads_of(outputs: Array) -> Array:
    """[row, variable]: the mean size of the error to expect of each change, then of the reward."""
    widths = smooth_rectifier(outputs[:, (CHANGES + outputs.shape[1]) // 2 :])
    spreads: Array = SPREAD_UNIT * widths * widths
    return spreads


@kernel
def errors_of(outputs: Array, examples: Examples) -> Array:
    """[row, output], without the spreads. It is 0 for an output that a row says nothing about."""
    errors = np.zeros((len(outputs), CHANGES + examples.changes.shape[1]), f32)
    for row in range(len(outputs)):
        reward = LAST_REWARD if examples.endings[row] else REWARD
        errors[row, reward] = outputs[row, reward] - examples.rewards[row]
        errors[row, ENDING] = 0.5 + 0.5 * np.tanh(outputs[row, ENDING] / 2) - examples.endings[row]
        for index in range(examples.changes.shape[1] if examples.goes_on[row] else 0):
            errors[row, CHANGES + index] = (
                outputs[row, CHANGES + index] - examples.changes[row, index]
            )
    return errors


def held_out_rows(examples: Examples, member: int) -> Array:
    """Rare endings and rewards are all learned from, since there may be just one."""
    rows = np.arange(member * HELD_OUT // 2, len(examples.inputs), HELD_OUT)
    is_rare = abs(examples.rewards) > 8
    is_rare |= (examples.endings > 0) & (examples.endings.sum() < 50)
    return rows[~is_rare[rows]]


def first_weights(network: Network, examples: Examples, rng: np.random.Generator) -> Array:
    weights = 2 * network.first_weights(rng)
    last = network.output_layer(weights)
    last *= 0.1
    last[-1, ENDING] = np.log((examples.endings.sum() + 0.1) / len(examples.endings))
    return weights


@kernel
def _slopes(errors: Array, spreads: Array, examples: Examples, typical: Array) -> Array:
    """The loss's, as [row, output]. `typical` follows the squared errors of the first two."""
    (rows, first_spread), variables = errors.shape, spreads.shape[1] - 1
    slopes = np.zeros((rows, first_spread + variables + 1), f32)
    for output in range(REWARD):
        typical[output] += 0.02 * (np.square(errors[:, output]).mean() - typical[output])
    floor = FINE + 0.2 * spreads[:, -1].mean()
    for row in range(rows):
        for output in range(REWARD):
            slopes[row, output] = errors[row, output] / (np.sqrt(typical[output]) + FINE)
        # An error is judged by its own spread, so a sudden change does not blur the smooth ones.
        for index in range(variables if examples.goes_on[row] else 0):
            error, spread = errors[row, CHANGES + index], spreads[row, index]
            slopes[row, CHANGES + index] = min(max(error / (spread + FINE), -2), 2)
            slopes[row, first_spread + index] = SPREAD_WEIGHT * max(1 - abs(error) / spread, -5)
        if not examples.endings[row]:
            # Not clipped, since rare rewards must count in the mean.
            error, spread = errors[row, REWARD], spreads[row, variables]
            slopes[row, REWARD] = error / (spread + floor)
            slopes[row, -1] = SPREAD_WEIGHT * max(1 - abs(error) / spread, -5)
    return slopes


def fitted(
    network: Network, weights: Array, examples: Examples, member: int, rng: np.random.Generator
) -> Array:
    """The weights of one member of the pair, as they were when they predicted best."""
    count, unseen = len(examples.inputs), held_out_rows(examples, member)
    rows = np.setdiff1d(np.arange(count), unseen) if len(unseen) < count else unseen
    judging = examples.take(unseen[-4000:] if len(unseen) else rows)
    adam, typical = Adam(weights.copy()), np.ones(REWARD, f32)
    updates = min(max(count // 4, LEAST_UPDATES), MOST_UPDATES)
    best, least = weights, np.inf
    for update, batch in enumerate(rng.choice(rows, (updates, BATCH)), 1):
        own = examples.take(batch)
        outputs, pullback = network.backpropagate(adam.weights, own.inputs)
        gradient = pullback(
            _slopes(errors_of(outputs, own), spreads_of(outputs), own, typical)
        ).weights
        adam.descend(gradient, RATE * min(update / JUDGE_EVERY, 1 - update / updates))
        if update % JUDGE_EVERY == 0:
            check_time()
            if (loss := _loss(network.ideal(adam.weights, judging.inputs), judging)) < least:
                best, least = adam.weights.copy(), loss
    return best


def _loss(outputs: Array, examples: Examples) -> float:
    errors = errors_of(outputs, examples)
    rewards = np.sqrt(np.square(errors[:, REWARD] + errors[:, LAST_REWARD]).mean())
    endings = np.sqrt(np.square(errors[:, ENDING]).mean()) + 0.1
    sizes = np.r_[rewards, endings, abs(errors[:, CHANGES:]).mean(axis=0)]
    return float(np.log(sizes + FINE / 10).sum())
