"""The protocol of a model, which a policy or a critic is made of."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from qexp.backends.base import Backend
from qexp.core.arrays import Array
from qexp.core.gradients import Pullback
from qexp.core.program import Program

MAX_WEIGHTS = 2_000_000


class Model(ABC):
    """A function from `inputs` [row, input] to outputs [row, output].

    It holds no weights. Each call is given them, as a flat array of `size` numbers.
    """

    size: int
    #: How many numbers a pass holds for each row, which bounds a batch.
    units: int
    #: Each weight's learning rate, as a multiple of the optimizer's.
    rate_scales: Array | float = 1.0

    @abstractmethod
    def first_weights(self, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def ideal(self, weights: Array, inputs: Array) -> Array:
        """[candidate, row, output] for a row of weights per candidate, without the backend."""

    @abstractmethod
    def backpropagate(
        self, weights: Array, inputs: Array, in_inputs: bool = False
    ) -> tuple[Array, Pullback]:
        """The outputs on the backend, and their gradient: in the inputs too, if asked."""

    def output_layer(self, weights: Array) -> Array:
        """[unit or bias, output]: the linear map that it ends with, as a view of `weights`."""
        raise TypeError(f"A {type(self).__name__} does not end with a linear map.")

    def program(self, weights: Array, scaling: tuple[Array, Array]) -> Program | None:
        """`ideal` compiled for rollouts, with inputs that are (feature - middle) * gain."""
        return None

    @abstractmethod
    def source(self, weights: Array) -> str:
        """Standard-library Python that defines `outputs(inputs)` for one row."""

    def attach(self, backend: Backend) -> None:
        """Run on `backend` from now on. Raises InputError if it cannot."""
        return None

    def run(self, weights: Array, inputs: Array) -> Array:
        """As `ideal`, but on the backend, which books it."""
        return self.ideal(weights, inputs)

    def run_each(self, weights: Array, inputs: Sequence[Array]) -> list[Array]:
        """The same where each candidate has rows of its own."""
        return [self.run(own[None], rows)[0] for own, rows in zip(weights, inputs, strict=True)]

    def program_on_backend(self, weights: Array, scaling: tuple[Array, Array]) -> Program | None:
        """`run` compiled in the same way, if the backend has a compiled form."""
        return self.program(weights, scaling)

    def book(self, rows: int) -> None:
        """Add to the cost so many rows, for which `ideal` stood in."""
        return None
