"""Moved."""

from qexp.core.intervals import FEW, contradicts, interval

__all__ = ["FEW", "contradicts", "interval"]
