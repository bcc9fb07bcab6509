"""Moved."""

from qexp.experiment.datasets.history import dataset_of as table_of
from qexp.experiment.datasets.history import learned_rows as remembered
from qexp.experiment.datasets.history import prepare_test

__all__ = ["prepare_test", "remembered", "table_of"]
