"""A file for each request to a paid device: what was sent, billed and answered."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qexp.core.arrays import Data
from qexp.core.component import NonNegative, Whole
from qexp.core.documents import read_document, write_document
from qexp.core.files import writing


@dataclass
class _Entry:
    submissions: Whole
    #: Booked for all submissions. Of these, `reserved` stand for one that has no id yet.
    seconds: NonNegative = 0
    reserved: NonNegative = 0
    #: By job id, until its final bill: the seconds set aside, and those that the tariff expects.
    unbilled: dict[str, tuple[NonNegative, NonNegative]] = field(default_factory=dict)
    #: The highest bill, over what the tariff expected.
    pace: NonNegative = 1
    device: str = ""
    #: By this the service can find a submission whose id never came back.
    label: str = ""
    id: str = ""
    #: Whether it takes the user's word to send it again.
    held: bool = False
    answer: list[Any] = field(default_factory=list)


def _read(path: Path) -> Data:
    entry = read_document(path, _Entry)
    if "unbilled" not in entry:
        # Stored without that key, a bill of exactly the tariff stands for one that was pending.
        guessed = entry.get("pace") == 1 and entry["submissions"] == 1 and entry.get("seconds")
        entry["unbilled"] = {entry["id"]: [entry["seconds"]] * 2} if guessed else {}
    return entry


class Ledger:
    """The totals of a folder of entries, kept up to date."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.jobs, self.seconds, self.pace = 0, 0.0, 1.0
        #: The device that the service chose, to which a repeat must return.
        self.device: str | None = None
        #: The entries that wait for a bill.
        self.unbilled: dict[Path, Data] = {}
        for path in folder.glob("*.json"):
            entry = _read(path)
            self._count(path, entry, entry["submissions"], entry.get("seconds", 0))

    def _count(self, path: Path, entry: Data, jobs: int, seconds: float) -> None:
        self.jobs, self.seconds = self.jobs + jobs, self.seconds + seconds
        self.pace = max(self.pace, entry.get("pace", 1))
        self.device = entry.get("device") or self.device
        if entry["unbilled"]:
            self.unbilled[path] = entry
        else:
            self.unbilled.pop(path, None)

    def path_of(self, seed: int, request: bytes) -> Path:
        return self._folder / f"{hashlib.sha256(b'%d ' % seed + request).hexdigest()[:24]}.json"

    def open(self, seed: int, request: bytes) -> tuple[Path, Data]:
        path = self.path_of(seed, request)
        if not path.exists():
            return path, {"submissions": 0, "unbilled": {}}
        return path, self.unbilled.get(path) or _read(path)

    def write(self, path: Path, entry: Data, jobs: int = 0, seconds: float = 0) -> None:
        """Store `entry`, with so many more jobs and seconds booked on it."""
        entry["submissions"] += jobs
        entry["seconds"] = max(0, entry.get("seconds", 0) + seconds)
        with writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        write_document(path, entry)
        self._count(path, entry, jobs, seconds)

    def settle(self, path: Path, entry: Data, job_id: str, billed: float) -> None:
        """Book a final bill in place of what was set aside."""
        reserved, expected = entry["unbilled"].pop(job_id)
        entry["pace"] = max(entry.get("pace", 0), billed / expected)
        self.write(path, entry, seconds=billed - reserved)
