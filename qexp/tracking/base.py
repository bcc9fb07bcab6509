"""The protocol of the logger group. By itself it is `logger=none`."""

from dataclasses import dataclass
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.component import Component
from qexp.runs.stored import StoredRun

#: The `error` of a run that a study ended early. That is no failure.
PRUNED = "Pruned."


@dataclass(frozen=True)
class StudyRecord:
    """What a logger is told of a finished study."""

    name: str
    #: It is the same on every machine and after the study is continued, and no other study has it.
    identity: str
    folder: Path
    #: The config that the trials change, with the sweep's own keys under `sweep`.
    config: Data
    #: A row for each trial, in the order of their numbers.
    trials: list[Data]
    summary: Data
    files: list[Path]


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

    def restate(self, run: StoredRun) -> None:
        """Called after `amend`, for a logger that must send the whole run to add to it."""

    def log_study(self, study: StudyRecord) -> None:
        """Called when a study is concluded, and again each time that it is continued."""
