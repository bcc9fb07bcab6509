"""Plain Q-learning: the yardstick."""

from dataclasses import dataclass
from typing import ClassVar

from qexp.policies.values import ActionValues


@dataclass(kw_only=True, eq=False)
class Table(ActionValues):
    """A value for each state and action."""

    needs: ClassVar[dict[str, str]] = {"encoding": "states", "backend": "classical execution"}
