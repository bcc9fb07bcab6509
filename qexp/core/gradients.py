"""What backpropagation hands on."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from qexp.core.arrays import Array


class Gradient(NamedTuple):
    """Of a loss that is summed over rows."""

    weights: Array
    #: [row, input], if it was asked for.
    inputs: Array | None = None


#: From a loss's slope in each [row, output] to its gradient.
Pullback: TypeAlias = Callable[[Array], Gradient]
