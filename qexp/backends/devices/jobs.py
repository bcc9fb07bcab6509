"""One job on a paid service, and what can go wrong with it."""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from qexp.backends.devices.ledger import Entry


class Fault(Enum):
    """What an error means for the job."""

    #: Asking again a little later may succeed. The request may have taken effect.
    TRANSIENT = auto()
    #: The same, but the request was turned away.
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
    """For an HTTP error. None of them tells that a job has ended."""
    if status in (401, 403):
        return Fault.TOKEN
    if status == 429:
        return Fault.BUSY
    if status == 404:
        return Fault.MISSING
    return Fault.INVALID if 400 <= status < 500 and status != 408 else Fault.TRANSIENT


class NoAnswer(Exception):
    """The service's own word that a job will never be answered."""

    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(reason)
        self.fault = fault


class LocalJobLost(Exception):
    """A stand-in's job ended with the process that ran it."""


class Answer(NamedTuple):
    """What a job gave."""

    values: list[Any]
    #: The device seconds, or None if the bill comes later.
    billed: float | None


class Job(ABC):
    """One request to a service."""

    #: The same for the same work, on any day.
    request: bytes
    #: The device seconds that the tariff expects.
    seconds: float
    #: How far past those it may run. With `can_be_capped`, the service stops it there.
    slack: ClassVar[float]
    can_be_capped: ClassVar[bool] = False

    def annotate(self, entry: Entry) -> None:
        """Before a submission, note what `collect` will need, perhaps on another day."""
        return None

    @abstractmethod
    def submit(self, seed: int, cap: float, label: str) -> str:
        """Send it, and give its id."""

    def find(self, label: str) -> str | None:
        """The id of a submission whose receipt never came, if the service has it."""
        return None

    @abstractmethod
    def collect(self, entry: Entry) -> Answer | None:
        """None while the job waits or runs."""
