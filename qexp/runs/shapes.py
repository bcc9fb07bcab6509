"""The records are in `qexp.core.results`."""

from qexp.core.results import Evaluation

__all__ = ["Evaluation"]
