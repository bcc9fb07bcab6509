"""Plain Q-learning: the yardstick."""

from dataclasses import dataclass
from typing import ClassVar

from qexp.policies.values import ValuePolicy


@dataclass(kw_only=True, eq=False)
class Table(ValuePolicy):
    needs: ClassVar[dict[str, str]] = {"encoding": "states", "backend": "classical execution"}
