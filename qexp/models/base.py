"""What every model has. Policies and critics are made of models."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from qexp.backends.base import Backend
from qexp.core.arrays import Array
from qexp.core.gradients import ForwardPass
from qexp.core.program import Program

#: Each feature's middle and gain. A model's input is (feature - middle) * gain.
Scaling = tuple[Array, Array]


class Model(ABC):
    """A differentiable function from rows of inputs to rows of outputs.

    A model holds no weights: each call is given them, as a flat array. So one model serves a whole
    population of candidates, or a network and its target. Its owner calls `first_weights` once,
    then `attach`, and then the other methods in any order. A stored policy's model is used without
    `attach`, through `forward`.

    `forward` (one candidate) and `ideal` (many) are exact and cost nothing. `run`, `run_each` and
    `backpropagate` go through the backend, which adds its noise and counts the circuits.

    A classical model sets `size` and writes `backpropagate`. One that uses a backend also writes
    `attach`, `forward` and `run_each`.

    Attributes:
        size: The number of weights.
        units: The floats of memory that a pass takes for each row, by which a batch is limited.
            It is 0 if that is unknown.
        rate_scales: Each weight's learning rate, as a multiple of the optimizer's.
    """

    size: int
    units: int = 0
    rate_scales: Array | float = 1.0

    def first_weights(self, rng: np.random.Generator) -> Array:
        """Draw the weights that training starts from.

        Args:
            rng: The only source of randomness.

        Returns:
            A flat array of `size` floats. By default they lie between 0 and 0.1.
        """
        return rng.uniform(0, 0.1, self.size)

    def attach(self, backend: Backend) -> None:
        """Run on `backend` from now on, or raise InputError if it cannot run this model."""
        return None

    @abstractmethod
    def backpropagate(self, weights: Array, inputs: Array, in_inputs: bool = False) -> ForwardPass:
        """Make the forward pass on the backend, and return the backward pass with its outputs.

        Args:
            weights: One candidate's weights.
            inputs: The inputs, as [row, input].
            in_inputs: Whether the gradient with respect to the inputs is wanted too.

        Returns:
            The outputs [row, output], and a function that takes a loss's derivative in each of them
            to the loss's `Gradient`.
        """

    def backpropagate_to_inputs(self, weights: Array, inputs: Array) -> ForwardPass:
        """Do as `backpropagate`, for a caller that reads only the gradient in the inputs."""
        return self.backpropagate(weights, inputs, in_inputs=True)

    def forward(self, weights: Array, inputs: Array) -> Array:
        """Return one candidate's outputs [row, output], without the backend."""
        # That is what `backpropagate` gives for a classical model. A quantum one overrides this.
        return self.backpropagate(weights, inputs)[0]

    def ideal(self, weights: Array, inputs: Array) -> Array:
        """Return `forward` for each row of `weights`, as [candidate, row, output]."""
        return np.array([self.forward(each, inputs) for each in weights])

    def run_each(self, weights: Array, inputs: Sequence[Array]) -> list[Array]:
        """Compute the outputs of several candidates on the backend, which counts their cost.

        Args:
            weights: The candidates' weights, as [candidate, weight].
            inputs: For each candidate, its own inputs [row, input].

        Returns:
            For each candidate, its outputs [row, output].
        """
        self.book(sum(map(len, inputs)))
        return list(map(self.forward, weights, inputs))

    def run(self, weights: Array, inputs: Array) -> Array:
        """Return `run_each` for inputs that all candidates share, as [candidate, row, output]."""
        return np.array(self.run_each(weights, [inputs] * len(weights)))

    def book(self, rows: int) -> None:
        """Charge the backend for so many rows that `forward` or `program` computed in its place."""
        return None

    def output_layer(self, weights: Array) -> Array:
        """Find the linear map that the model ends with, which a critic rescales under PopArt.

        Args:
            weights: One candidate's weights.

        Returns:
            The map as [input, output], with the biases as its last row. For a dense map this is a
            view of `weights`, and otherwise a copy.

        Raises:
            TypeError: The model does not end with a linear map.
        """
        raise TypeError(f"A {type(self).__name__} does not end with a linear map.")

    def program(self, weights: Array, scaling: Scaling, measured: bool) -> Program | None:
        """Compile the model for the rollout kernel.

        Args:
            weights: The candidates' weights, as [candidate, weight].
            scaling: How the program takes the features to the model's inputs.
            measured: Whether circuits have the backend's shots and errors, and are not ideal.

        Returns:
            The program, or None if the model has no compiled form.
        """
        return None

    def source(self, weights: Array) -> str | None:
        """Return standard-library Python that defines `outputs(inputs)` for one row, if it can."""
        return None
