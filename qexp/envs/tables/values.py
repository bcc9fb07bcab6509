"""Moved."""

from qexp.envs.spaces.cell_values import as_number

__all__ = ["as_number"]
