"""The protocol of the logger group. By itself it is `logger=none`."""

from dataclasses import dataclass
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.component import Component

#: The `error` of a run that a study ended early. That is no failure.
PRUNED = "Pruned."


@dataclass(kw_only=True, eq=False)
class Logger(Component):
    """Receives a run's config, metrics and result."""

    def start(self, config: Data, folder: Path) -> None: ...

    def log(self, row: Data) -> None:
        """One row of metrics.jsonl."""

    def finish(self, result: Data, rules: list[str]) -> None:
        """Called however the run ended: `result["status"]` tells."""

    def amend(self, config: Data, folder: Path, summary: Data, files: list[Path]) -> None:
        """Later results of a finished run: an evaluation's scores, or an explanation's files."""
