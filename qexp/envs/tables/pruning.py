"""Moved."""

from qexp.envs.spaces.space import Space

pruned = Space.for_storage
