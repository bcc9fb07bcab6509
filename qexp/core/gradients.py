"""The types in which backpropagation hands a gradient on."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from qexp.core.arrays import Array


class Gradient(NamedTuple):
    """The gradient of a loss that is summed over rows, as a model's backward pass returns it.

    Attributes:
        weights: The derivative in each weight, as a flat array.
        inputs: The derivative in each input as [row, input], or None if it was not asked for.
    """

    weights: Array
    inputs: Array | None = None


#: Takes a loss's derivative in each output, as [row, output], to its gradient.
Pullback: TypeAlias = Callable[[Array], Gradient]
#: The outputs of a forward pass, and the function that goes back through it.
ForwardPass: TypeAlias = tuple[Array, Pullback]
