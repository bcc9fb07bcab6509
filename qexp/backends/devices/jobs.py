"""One job on a paid service, and what can go wrong with it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, NamedTuple

from qexp.backends.devices.ledger import Entry


class Fault(Enum):
    """What an error means for the job. Its value completes a sentence about the backend."""

    #: Asking again a little later may succeed. The request may have taken effect.
    TRANSIENT = "failed to get a reply"
    #: Asking again a little later may succeed. The request was refused, and had no effect.
    BUSY = "failed, since the service is busy"
    #: The job ended without an answer, but another like it may get one.
    LOST = "failed to finish its job"
    CANCELLED = "stopped, since its job was cancelled"
    #: Another job like it would fail in the same way.
    INVALID = "could not run its job"
    #: The service knows no such job, at least for this account.
    MISSING = "cannot find its job, so check that the account is the same"
    TOKEN = "was refused, so check the account's token"
    QUOTA = "was refused, since the account's quota is spent"
    OTHER = "failed"


def fault_of_status(status: int) -> Fault:
    """Classify an HTTP error. No status tells that a job has ended."""
    if status in (401, 403):
        return Fault.TOKEN
    if status == 429:
        return Fault.BUSY
    if status == 404:
        return Fault.MISSING
    return Fault.INVALID if 400 <= status < 500 and status != 408 else Fault.TRANSIENT


@dataclass(eq=False)
class NoAnswer(Exception):
    """The service has said that a job will never be answered."""

    fault: Fault
    reason: str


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
    ledger_key: bytes
    #: The device seconds that the tariff expects.
    seconds: float
    #: The factor by which it may run longer. With `can_be_capped`, the service stops it there.
    slack: ClassVar[float]
    can_be_capped: ClassVar[bool] = False
    #: Its record in the ledger, which `Paid.once` sets before it calls any of the methods below.
    entry: Entry

    def annotate(self) -> None:
        """Before a submission, note in the entry what `collect` will need, perhaps days later."""
        return None

    @abstractmethod
    def submit(self, seed: int) -> str:
        """Send the job under its entry's `label`, and capped at the `reserved` seconds if it can.

        Args:
            seed: The seed for a mock or a fake device.

        Returns:
            The id that the service gave it.
        """

    def find(self) -> str | None:
        """Return the id of a submission with the entry's `label`, if the service has one."""
        return None

    @abstractmethod
    def collect(self) -> Answer | None:
        """Ask once for the answer to the submission with the entry's `id`.

        Returns:
            The answer, or None while the job waits or runs.

        Raises:
            NoAnswer: The job has failed or was cancelled.
            LocalJobLost: It was run by a process that has ended.
        """
