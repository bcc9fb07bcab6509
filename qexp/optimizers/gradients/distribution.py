"""Actions drawn at random around a policy's outputs, and the slopes of their likelihood."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.playing.masks import masked
from qexp.evaluation.head import ActionHead

#: The output of a forbidden action. Minus infinity would make its share of the entropy NaN.
_FORBIDDEN = -1e9
_STEPS_OF_NOISE = 64


def within(outputs: Array, masks: Array | None) -> Array:
    """Outputs [row, output] by which no forbidden action has a chance."""
    return masked(outputs, masks, _FORBIDDEN)


class Likelihood(NamedTuple):
    """Arrays are [output, row], since sums over a few outputs are fastest that way."""

    #: [row]: the logarithm of each draw's chance, up to a constant.
    log: Array
    #: Its slope in each output, and in the logarithm of each continuous output's spread.
    in_outputs: Array
    in_spreads: Array
    #: The mean entropy, and each row's entropy's slope in each output.
    entropy: float
    entropy_slope: Array


class Distribution:
    """A softmax over each choice, and a Gaussian with a learned spread for each number."""

    def __init__(self, head: ActionHead, spread: float) -> None:
        groups = head.groups[:, :2].tolist()
        self._head = head
        self._choices = [slice(first, first + count) for first, count in groups if count]
        self._numbers = np.array([first for first, count in groups if not count], int)
        self.log_spreads = np.full(len(self._numbers), np.log(spread), np.float32)

    def noise(self, rng: np.random.Generator, *shape: int) -> Array:
        """To add to outputs. The highest sum with Gumbel's noise is a draw from the softmax."""
        noise = np.empty((*shape, self._head.width), np.float32)
        for choice in self._choices:
            noise[..., choice] = rng.gumbel(size=noise[..., choice].shape)
        normal = rng.standard_normal((*shape, len(self._numbers)))
        noise[..., self._numbers] = normal * np.exp(self.log_spreads)
        return noise

    def noises(self, rng: np.random.Generator, slots: int, steps: int | None) -> Iterator[Array]:
        """[slot, output] for one step after another. It is faster to draw many at once."""
        while True:
            yield from self.noise(rng, min(_STEPS_OF_NOISE, steps or _STEPS_OF_NOISE), slots)

    def draws(self, noisy: Array) -> Array:
        """[output, row] from [row, output]: 1 for each chosen value, and the numbers themselves."""
        draws = np.array(noisy.T, np.float32, order="C")
        for choice in self._choices:
            places = np.arange(choice.stop - choice.start)[:, None]
            draws[choice] = places == draws[choice].argmax(axis=0)
        return draws

    def likelihood(self, outputs: Array, draws: Array) -> Likelihood:
        """Both are [output, row]."""
        in_outputs, entropy_slope = np.empty_like(outputs), np.zeros_like(outputs)
        log, entropy = np.zeros(outputs.shape[1], outputs.dtype), float(self.log_spreads.sum())
        for choice in self._choices:
            logs = outputs[choice] - outputs[choice].max(axis=0)
            chances = np.exp(logs)
            whole = chances.sum(axis=0)
            chances /= whole
            logs -= np.log(whole)
            log += (logs * draws[choice]).sum(axis=0)
            each = -(chances * logs).sum(axis=0)
            in_outputs[choice], entropy_slope[choice] = (
                draws[choice] - chances,
                -chances * (logs + each),
            )
            entropy += float(each.sum()) / len(each)
        in_spreads = outputs[:0]
        if len(self._numbers):
            spreads = np.exp(self.log_spreads)[:, None]
            scores = (draws[self._numbers] - outputs[self._numbers]) / spreads
            in_outputs[self._numbers], in_spreads = scores / spreads, scores * scores - 1
            log -= 0.5 * (scores * scores).sum(axis=0) + self.log_spreads.sum()
        return Likelihood(log, in_outputs, in_spreads, entropy, entropy_slope)
