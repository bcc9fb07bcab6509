"""Moved."""

from qexp.experiment.datasets.history import prepare_test, remembered, table_of

__all__ = ["prepare_test", "remembered", "table_of"]
