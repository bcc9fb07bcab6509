"""`Computation` is in `base`."""

from qexp.backends.base import Computation

__all__ = ["Computation"]
