"""One job on a paid service, and what can go wrong with it."""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from qexp.backends.devices.ledger import Entry


class Fault(Enum):
    """What an error means for the job."""

    #: Asking again a little later may succeed. The request may have taken effect.
    TRANSIENT = auto()
    #: Asking again a little later may succeed. The request was refused, and had no effect.
    BUSY = auto()
    #: The job ended without an answer, but another like it may get one.
    LOST = auto()
    CANCELLED = auto()
    #: Another job like it would fail in the same way.
    INVALID = auto()
    #: The service knows no such job, at least for this account.
    MISSING = auto()
    TOKEN = auto()
    QUOTA = auto()
    OTHER = auto()


def fault_of_status(status: int) -> Fault:
    """Classify an HTTP error. No status tells that a job has ended."""
    if status in (401, 403):
        return Fault.TOKEN
    if status == 429:
        return Fault.BUSY
    if status == 404:
        return Fault.MISSING
    return Fault.INVALID if 400 <= status < 500 and status != 408 else Fault.TRANSIENT


class NoAnswer(Exception):
    """The service has said that a job will never be answered."""

    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(reason)
        self.fault = fault


class LocalJobLost(Exception):
    """A job of a mock or a fake device has ended with the process that ran it."""


class Answer(NamedTuple):
    """What a job gave."""

    values: list[Any]
    #: The device seconds, or None if the bill comes later.
    billed: float | None


class Job(ABC):
    """One request to a service."""

    #: Names the job in the ledger. The same work must give the same bytes on any day.
    request: bytes
    #: The device seconds that the tariff expects.
    seconds: float
    #: The factor by which it may run longer. With `can_be_capped`, the service stops it there.
    slack: ClassVar[float]
    can_be_capped: ClassVar[bool] = False

    def annotate(self, entry: Entry) -> None:
        """Before a submission, note what `collect` will need, perhaps on another day."""
        return None

    @abstractmethod
    def submit(self, seed: int, cap: float, label: str) -> str:
        """Send the job.

        Args:
            seed: The seed for a mock or a fake device.
            cap: The device seconds after which the service is to stop it, if it can.
            label: The text by which `find` can look it up.

        Returns:
            The id that the service gave it.
        """

    def find(self, label: str) -> str | None:
        """Return the id of a submission whose receipt never came, if the service has it."""
        return None

    @abstractmethod
    def collect(self, entry: Entry) -> Answer | None:
        """Ask once for the answer.

        Args:
            entry: The job's entry in the ledger, which has its id.

        Returns:
            The answer, or None while the job waits or runs.

        Raises:
            NoAnswer: The job has failed or was cancelled.
            LocalJobLost: It was run by a process that has ended.
        """
