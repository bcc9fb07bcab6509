"""Tabular Q-learning, the classical baseline of the tabular quantum agents."""

from typing import ClassVar

from qexp.core.component import configurable
from qexp.policies.values import ActionValues


@configurable
class Table(ActionValues):
    """A Q-table, with a value for each state and action."""

    needs: ClassVar[dict[str, str]] = {"encoding": "states", "backend": "classical execution"}
