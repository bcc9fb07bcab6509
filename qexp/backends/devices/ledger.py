"""A file for each request to a paid device: what was sent, billed and answered."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qexp.core.component import NonNegative, Whole, validate
from qexp.core.documents import check_shape, read_document, write_document
from qexp.core.files import writing


@dataclass
class Entry:
    """The record of one request. Its file has each field that is not None, apart from the path."""

    path: Path
    submissions: Whole
    #: The device seconds that are booked for all submissions.
    seconds: NonNegative = 0
    #: By job id, until its final bill: the seconds set aside, and those that the tariff expects.
    unbilled: dict[str, tuple[NonNegative, NonNegative]] = field(default_factory=dict)
    #: The seconds that are set aside for a submission that has no id yet.
    reserved: NonNegative | None = None
    #: The highest ratio of a bill to what the tariff expected.
    pace: NonNegative | None = None
    device: str | None = None
    #: By this the service can find a submission whose id never came back.
    label: str | None = None
    id: str | None = None
    #: Whether the user must agree before it is sent again.
    held: bool | None = None
    #: On an annealer, the qubits of each spin. Another day's working qubits may give other chains.
    chains: list[list[int]] | None = None
    answer: list[Any] | None = None

    @property
    def hold_file(self) -> Path:
        """The file that keeps a held job from being sent again, until the user deletes it."""
        return self.path.with_suffix(".hold")


def _read(path: Path) -> Entry:
    stored = read_document(path) | {"path": path}
    check_shape(path, stored, Entry)
    entry = validate(Entry, stored)
    # In a file without that key, a bill of exactly the tariff stands for one that was pending.
    if "unbilled" not in stored and entry.pace == entry.submissions == 1 and entry.seconds:
        entry.unbilled[str(entry.id)] = entry.seconds, entry.seconds
    return entry


class Ledger:
    """A folder of entries, with totals that are kept up to date.

    `jobs` and `seconds` are what has been booked. `pace` is the highest ratio of a bill to its
    tariff, and at least 1, by which later jobs' times are scaled.
    """

    jobs, seconds, pace = 0, 0.0, 1.0
    #: The device that the service chose, to which a repeat must return.
    device: str | None = None

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        #: The entries that wait for a bill.
        self.unbilled: dict[Path, Entry] = {}
        for entry in map(_read, folder.glob("*.json")):
            self._count(entry, entry.submissions, entry.seconds)

    def _count(self, entry: Entry, jobs: int, seconds: float) -> None:
        self.jobs += jobs
        self.seconds += seconds
        self.pace = max(self.pace, entry.pace or 0)
        self.device = entry.device or self.device
        if entry.unbilled:
            self.unbilled[entry.path] = entry
        else:
            self.unbilled.pop(entry.path, None)

    def path_of(self, seed: int, request: bytes) -> Path:
        """Return the file of a request. Stored runs depend on these names."""
        return self._folder / f"{hashlib.sha256(b'%d ' % seed + request).hexdigest()[:24]}.json"

    def open(self, seed: int, request: bytes) -> Entry:
        """Return the entry of a request, which is empty if the request is new."""
        path = self.path_of(seed, request)
        if not path.exists():
            return Entry(path, 0)
        return self.unbilled.get(path) or _read(path)

    def write(self, entry: Entry, jobs: int = 0, seconds: float = 0) -> None:
        """Store `entry`, with so many more jobs and seconds booked on it."""
        entry.submissions += jobs
        entry.seconds = max(0, entry.seconds + seconds)
        with writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        stored = {key: value for key, value in vars(entry).items() if value is not None}
        write_document(stored.pop("path"), stored)
        self._count(entry, jobs, seconds)

    def settle(self, entry: Entry, job_id: str, billed: float) -> None:
        """Book a final bill in place of what was set aside."""
        reserved, expected = entry.unbilled.pop(job_id)
        entry.pace = max(entry.pace or 0, billed / expected)
        self.write(entry, seconds=billed - reserved)
