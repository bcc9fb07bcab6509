"""Models in series."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from qexp.backends.base import Backend
from qexp.core.arrays import Array
from qexp.core.gradients import ForwardPass, Gradient
from qexp.models.base import Model


class Chain(Model):
    """A model in which the outputs of each of `models` are the inputs of the next.

    It has the life cycle of `Model`, and passes each call on to its models. Its weights are theirs,
    one model after another.

    Args:
        *models: The models, beginning with the one that takes the inputs.
    """

    def __init__(self, *models: Model) -> None:
        bounds = list(itertools.accumulate((model.size for model in models), initial=0))
        self.models, self.size = models, bounds[-1]
        #: Each model, with the place of its weights.
        self._stages = list(zip(models, map(slice, bounds, bounds[1:]), strict=True))
        self.rate_scales = np.concatenate(
            [np.full(model.size, model.rate_scales, np.float32) for model in models]
        )

    def first_weights(self, rng: np.random.Generator) -> Array:
        """Let the models draw their weights, from the last model to the first."""
        drawn = [model.first_weights(rng) for model in reversed(self.models)]
        return np.concatenate(drawn[::-1])

    def attach(self, backend: Backend) -> None:
        for model in self.models:
            model.attach(backend)
        self.units = sum(model.units for model in self.models)

    def forward(self, weights: Array, inputs: Array) -> Array:
        for model, place in self._stages:
            inputs = model.forward(weights[place], inputs)
        return inputs

    def run_each(self, weights: Array, inputs: Sequence[Array]) -> list[Array]:
        for model, place in self._stages:
            inputs = model.run_each(weights[:, place], inputs)
        return list(inputs)

    def book(self, rows: int) -> None:
        for model in self.models:
            model.book(rows)

    def backpropagate(self, weights: Array, inputs: Array, in_inputs: bool = False) -> ForwardPass:
        pullbacks = []
        for model, place in self._stages:
            inputs, pullback = model.backpropagate(weights[place], inputs, in_inputs)
            pullbacks.append(pullback)
            # Every later model must hand the gradient back to the one before it.
            in_inputs = True

        def through_all(slopes: Any) -> Gradient:
            parts = []
            for pullback in reversed(pullbacks):
                by_weight, slopes = pullback(slopes)
                parts.append(by_weight)
            return Gradient(np.concatenate(parts[::-1], dtype=weights.dtype), slopes)

        return inputs, through_all

    def output_layer(self, weights: Array) -> Array:
        model, place = self._stages[-1]
        return model.output_layer(weights[place])
