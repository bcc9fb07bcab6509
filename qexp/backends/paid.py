"""Devices that cost money: budgets of jobs and of seconds, and paying for no answer twice."""

import math
import os
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from qexp.backends.base import Backend
from qexp.backends.ledger import Ledger
from qexp.core.arrays import Data
from qexp.core.component import NonNegative, Whole
from qexp.core.cost import Cost
from qexp.core.errors import InputError, QexpError, Stopped, describe

#: They limit what is spent, and change no result.
BUDGET_KEYS = ("backend.budget", "backend.budget_seconds")


class JobsSpent(Stopped):
    """The run has sent as many jobs as it may."""

    resume_with = "backend.budget=<a larger number>"


class SecondsSpent(Stopped):
    """The next job would pass the budget of device time."""

    resume_with = "backend.budget_seconds=<a larger number>"


class LocalJobLost(Exception):
    """A stand-in's job ended with the process that ran it."""


class Fault(Enum):
    """What an error of the service's client means for the job."""

    #: Asking again a little later may succeed.
    PASSING = auto()
    #: The job will never be answered, but another like it may be.
    LOST = auto()
    TOKEN = auto()
    QUOTA = auto()
    OTHER = auto()


_CAUSES = {
    Fault.TOKEN: "was refused, so check the account's token",
    Fault.QUOTA: "was refused, since the account's quota is spent",
}


class Job(ABC):
    """One request to a service."""

    #: The same for the same work, on any day.
    request: bytes
    #: The device seconds that the tariff expects.
    seconds: float
    #: How far past those it may run. With `can_be_capped`, the service stops it there.
    slack: ClassVar[float]
    can_be_capped: ClassVar[bool] = False

    @abstractmethod
    def submit(self, seed: int, cap: float) -> Data:
        """Send it, and give its `id` with whatever else `collect` will need."""

    @abstractmethod
    def collect(self, receipt: Data) -> tuple[Any, float | None]:
        """The answer, and the seconds that were billed if the service says."""


@dataclass(kw_only=True, eq=False)
class Paid(Backend, ABC):
    """A backend that books each job before it is sent."""

    budget: Whole | None
    budget_seconds: NonNegative | None = None
    retries: Whole
    retry_seconds: NonNegative

    #: The environment variable that may hold the token, to keep it out of messages.
    token_variable: ClassVar[str]

    def setup(self, rng: np.random.Generator, cost: Cost, folder: Path) -> None:
        super().setup(rng, cost, folder / "jobs")
        if self.budget is None and self.budget_seconds is None:
            raise InputError(
                f"backend={self.name} needs a budget, since a real device's jobs cost money. "
                "Give the most jobs, as in backend.budget=100, or the most device time, as in "
                "backend.budget_seconds=60. qexp estimate tells what a run will take."
            )

    @abstractmethod
    def fault(self, error: Exception) -> Fault: ...

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.folder)

    def facts(self) -> Data:
        booked = {"jobs": self.ledger.jobs, "device_seconds": self.spent()["device_seconds"]}
        return super().facts() | booked

    def spent(self) -> Data:
        return super().spent() | {"device_seconds": round(self.ledger.seconds, 6)}

    def explained(self, error: Exception) -> str:
        token = os.environ.get(self.token_variable)
        return describe(error).replace(token, "***") if token else describe(error)

    def once(self, job: Job, device: str, seed: int | None = None) -> Any:
        """The job's answer. A resumed run repeats its requests and draws, and so finds it here."""
        seed = int(self.rng.integers(2**31)) if seed is None else seed
        (path, entry), ledger, attempt = self.ledger.open(seed, job.request), self.ledger, 0
        while "answer" not in entry:
            try:
                if "id" not in entry:
                    cap = entry["reserved"] = self._cap(job, entry["submissions"])
                    # Booked first: a job whose receipt is lost on the way may still be billed.
                    entry["device"] = device
                    ledger.write(path, entry, 1, cap)
                    entry |= job.submit(seed, cap)
                    ledger.write(path, entry)
                answer, billed = job.collect(entry)
                billed, reserved = billed or job.seconds, entry.get("reserved", 0)
                kept = {key: entry[key] for key in entry.keys() & {"submissions", "seconds", "id"}}
                entry = kept | {"device": device, "pace": billed / job.seconds, "answer": answer}
                ledger.write(path, entry, seconds=billed - reserved)
            except QexpError:
                raise
            except LocalJobLost:
                del entry["id"]
            except Exception as error:
                self._recover(error, path, entry, attempt)
                attempt += 1
        return entry["answer"]

    def _cap(self, job: Job, submissions: int) -> float:
        """The seconds to set aside for `job`. Raises if a budget does not cover it."""
        if self.budget is not None and self.ledger.jobs >= self.budget:
            raise JobsSpent(f"The budget of {self.budget} jobs is spent.")
        left = math.inf if self.budget_seconds is None else self.budget_seconds
        left -= self.ledger.seconds
        least = job.seconds * self.ledger.pace
        cap = least * job.slack
        if job.can_be_capped:
            # An earlier submission may have been stopped at its cap. Caps are whole seconds.
            least = math.ceil(least)
            cap = max(least, math.floor(min(math.ceil(cap * (1 + submissions)), left)))
        if cap > left:
            raise SecondsSpent(
                f"The budget of {self.budget_seconds:g} device seconds is spent: "
                f"{max(0, left):.3g} are left, and the next job needs {cap:.3g}."
            )
        return cap

    def _recover(self, error: Exception, path: Path, entry: Data, attempt: int) -> None:
        """Put the entry in order, and wait or give up."""
        fault = self.fault(error)
        if fault is Fault.LOST or (fault is Fault.QUOTA and "id" in entry):
            # What it was billed is not known, so all that was set aside stays booked.
            entry.pop("id", None)
            self.ledger.write(path, entry)
        elif fault in _CAUSES and "id" not in entry:
            self.ledger.write(path, entry, -1, -entry["reserved"])
        if attempt >= self.retries or fault not in (Fault.PASSING, Fault.LOST):
            raise QexpError(
                f"backend={self.name} {_CAUSES.get(fault, 'failed')}: {self.explained(error)}. "
                "Answered jobs are on record, so going on will not pay for them again."
            ) from None
        time.sleep(self.retry_seconds * 2**attempt)
