"""Tabular Q-learning, the classical baseline of the tabular quantum agents."""

from dataclasses import dataclass
from typing import ClassVar

from qexp.policies.values import ActionValues


@dataclass(kw_only=True, eq=False)
class Table(ActionValues):
    """A Q-table, with a value for each state and action."""

    needs: ClassVar[dict[str, str]] = {"encoding": "states", "backend": "classical execution"}
