"""A file for each request to a paid device: what was sent, billed and answered."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qexp.core.arrays import Data
from qexp.core.component import NonNegative, Whole
from qexp.core.documents import read_document, write_document


@dataclass
class _Entry:
    submissions: Whole
    #: Booked for all submissions. Of these, `reserved` stand for the one that is under way.
    seconds: NonNegative = 0
    reserved: NonNegative = 0
    #: The bill of the answered submission, over what the tariff expected.
    pace: NonNegative = 1
    device: str = ""
    id: str = ""
    answer: list[Any] = field(default_factory=list)


class Ledger:
    """The totals of a folder of entries, kept up to date."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.jobs, self.seconds, self.pace = 0, 0.0, 1.0
        #: The device that the service chose, to which a repeat must return.
        self.device: str | None = None
        for path in folder.glob("*.json"):
            entry = read_document(path, _Entry)
            self._count(entry, entry["submissions"], entry.get("seconds", 0))

    def _count(self, entry: Data, jobs: int, seconds: float) -> None:
        self.jobs, self.seconds = self.jobs + jobs, self.seconds + seconds
        self.pace = max(self.pace, entry.get("pace", 1))
        self.device = entry.get("device") or self.device

    def open(self, seed: int, request: bytes) -> tuple[Path, Data]:
        path = self._folder / f"{hashlib.sha256(b'%d ' % seed + request).hexdigest()[:24]}.json"
        return path, read_document(path, _Entry) if path.exists() else {"submissions": 0}

    def write(self, path: Path, entry: Data, jobs: int = 0, seconds: float = 0) -> None:
        """Store `entry`, with so many more jobs and seconds booked on it."""
        entry["submissions"] += jobs
        entry["seconds"] = max(0, entry.get("seconds", 0) + seconds)
        self._folder.mkdir(parents=True, exist_ok=True)
        write_document(path, entry)
        self._count(entry, jobs, seconds)
