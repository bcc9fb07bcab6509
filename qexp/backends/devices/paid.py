"""Devices that cost money: budgets of jobs and of seconds, and paying for no answer twice."""

import contextlib
import copy
import math
import os
import time
import uuid
from abc import ABC, abstractmethod
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from qexp.backends.base import Backend
from qexp.backends.devices.jobs import Fault, Job, LocalJobLost, NoAnswer
from qexp.backends.devices.ledger import Entry, Ledger
from qexp.core.arrays import Data
from qexp.core.component import NonNegative, Whole, configurable
from qexp.core.cost import BudgetSpent, Cost
from qexp.core.deadline import check_time
from qexp.core.errors import InputError, QexpError, Stopped, describe
from qexp.core.files import write_atomically
from qexp.core.notices import warn

#: These keys limit what is spent, and change no result.
BUDGET_KEYS = ("backend.budget", "backend.budget_seconds")
#: The seconds between two polls of a job grow from the first to the second.
FIRST_POLL, LONGEST_POLL = 0.02, 5.0
#: After so many polls without a bill, it is asked for only when something depends on it.
_BILL_POLLS = 5


class JobsSpent(Stopped):
    """The run has sent as many jobs as it may."""

    resume_with = "backend.budget=<a larger number>"


class SecondsSpent(Stopped):
    """The next job would pass the budget of device time."""

    resume_with = "backend.budget_seconds=<a larger number>"


_WORTH_A_RETRY = (Fault.TRANSIENT, Fault.BUSY, Fault.MISSING, Fault.LOST)


@configurable
class Paid(Backend, ABC):
    """A backend that books each job in a ledger before it is sent.

    A subclass wraps its work in a `Job`, passes that to `once`, and classifies its client's errors
    in `fault`. Budgets, retries and resuming are handled here.
    """

    budget: Whole | None
    budget_seconds: NonNegative | None = None
    retries: Whole
    retry_seconds: NonNegative

    sends_jobs = True
    #: The environment variable that may hold the token, to keep it out of messages.
    token_variable: ClassVar[str]
    #: Whether a job's bill comes apart from its answer, from `bill`.
    bills_later = False

    def setup(self, rng: np.random.Generator, cost: Cost, folder: Path) -> None:
        super().setup(rng, cost, folder / "jobs")
        self._bill_polls = Counter[str]()
        if self.budget is None and self.budget_seconds is None:
            raise InputError(
                f"backend={self.name} needs a budget, since a real device's jobs cost money. "
                "Give the most jobs, as in backend.budget=100, or the most device time, as in "
                "backend.budget_seconds=60. qexp estimate tells what a run will take."
            )

    @abstractmethod
    def fault(self, error: Exception) -> Fault:
        """Classify an error of the service's client."""

    def bill(self, job_id: str) -> float | None:
        """Fetch the final device seconds of a job, or None while they are pending."""
        return None

    @cached_property
    def ledger(self) -> Ledger:
        """The record of this run's jobs."""
        return Ledger(self.folder)

    def facts(self) -> Data:
        if self._ask_for_bills(every=True):
            time.sleep(min(self.retry_seconds, LONGEST_POLL))
            if pending := self._ask_for_bills(every=True):
                warn(f"The device time includes {pending:g} s set aside for bills still to come.")
        booked = {"jobs": self.ledger.jobs, "device_seconds": self.spent()["device_seconds"]}
        return super().facts() | booked

    def spent(self) -> Data:
        return super().spent() | {"device_seconds": round(self.ledger.seconds, 6)}

    def explained(self, error: Exception) -> str:
        """Describe an error for a message, with the account's token hidden."""
        token = os.environ.get(self.token_variable)
        text = (error.reason if isinstance(error, NoAnswer) else describe(error)).rstrip(". \n")
        return text.replace(token, "***") if token else text

    def has_on_record(self, job: Job) -> bool:
        """Tell whether `once`, if it were called now, would find an entry for this job."""
        return self.ledger.path_of(_seed_from(copy.deepcopy(self.rng)), job.ledger_key).exists()

    def once(self, job: Job, device: str, seed: int | None = None) -> Any:
        """Get a job's answer, and pay for it only if the ledger does not have it yet.

        A resumed run repeats its requests and its random draws, and so finds its answers there.

        Args:
            job: The job.
            device: The name of the device, for the ledger.
            seed: Tells equal requests apart. By default it is drawn from `rng`.

        Returns:
            The values of the job's answer.

        Raises:
            JobsSpent: The budget of jobs does not cover it.
            SecondsSpent: The budget of device time does not cover it.
            QexpError: It has failed, and retrying did not or cannot help.
        """
        seed = _seed_from(self.rng) if seed is None else seed
        entry = job.entry = self.ledger.open(seed, job.ledger_key)
        if entry.held and not entry.hold_file.exists():
            self._give_up(entry)
        faults, losses, pause = 0, 0, FIRST_POLL
        while entry.answer is None:
            try:
                if entry.id is None:
                    self._submit(job, entry, seed, device)
                if not self._collect(job, entry):
                    # A wait of hours may meet many faults, so only those in a row count.
                    faults, pause = 0, min(LONGEST_POLL, 1.3 * pause)
                    _pause(pause)
            except (QexpError, BudgetSpent):
                raise
            except LocalJobLost:
                self._give_up(entry)
            except NoAnswer as error:
                self._recover(error, entry, losses)
                losses += 1
            except Exception as error:
                self._recover(error, entry, faults)
                faults += 1
        return entry.answer

    def _submit(self, job: Job, entry: Entry, seed: int, device: str) -> None:
        """Send the job, unless the service turns out to have an earlier submission of it."""
        entry.id = job.find() if entry.label else None
        if entry.id:
            return
        check_time()
        cap, earlier = self._cap(job), entry.reserved or 0
        job.annotate()
        entry.reserved, entry.device = cap, device
        entry.label = entry.label or f"qexp-{uuid.uuid4().hex}"
        # It is booked first, since a job whose receipt is lost on the way may still be billed.
        self.ledger.write(entry, 1, cap)
        try:
            entry.id = job.submit(seed)
        except Exception as error:
            if self._fault_of(error) not in (Fault.TRANSIENT, Fault.OTHER):
                entry.reserved = earlier
                self.ledger.write(entry, -1, -cap)
            raise

    def _collect(self, job: Job, entry: Entry) -> bool:
        """Ask for the job's answer once, and return whether the entry now has it."""
        job_id = str(entry.id)
        if entry.reserved is not None:
            entry.unbilled[job_id] = entry.reserved, job.seconds
            entry.reserved = None
            self.ledger.write(entry)
        if (answer := job.collect()) is None:
            return False
        entry.label = entry.held = entry.chains = None
        entry.answer = answer.values
        if answer.billed is None:
            self.ledger.write(entry)
        else:
            entry.unbilled.setdefault(job_id, (0, job.seconds))
            self.ledger.settle(entry, job_id, answer.billed)
        entry.hold_file.unlink(missing_ok=True)
        return True

    def _ask_for_bills(self, every: bool = False) -> float:
        """Book the bills that have come, and return the seconds still set aside for the others."""
        pending = 0.0
        for entry in list(self.ledger.unbilled.values()) if self.bills_later else []:
            for job_id, (reserved, _) in list(entry.unbilled.items()):
                billed = None
                self._bill_polls[job_id] += 1
                if every or self._bill_polls[job_id] <= _BILL_POLLS:
                    # What was set aside covers a bill that cannot be had now.
                    with contextlib.suppress(Exception):
                        billed = self.bill(job_id)
                if billed is None:
                    pending += reserved
                else:
                    self.ledger.settle(entry, job_id, billed)
        return pending

    def _cap(self, job: Job) -> float:
        """Return the seconds to set aside for `job`, or raise if a budget does not cover it."""
        if self.budget is not None and self.ledger.jobs >= self.budget:
            raise JobsSpent(f"The budget of {self.budget} jobs is spent.")
        most = math.inf if self.budget_seconds is None else self.budget_seconds

        def wanted() -> float:
            # An earlier submission may have been stopped at its cap. Caps are whole seconds.
            seconds = job.seconds * self.ledger.pace * job.slack
            return (
                math.ceil(seconds * (1 + job.entry.submissions)) if job.can_be_capped else seconds
            )

        pending = self._ask_for_bills()
        for attempt in range(self.retries + 1):
            if pending and self.ledger.seconds + wanted() > most:
                _pause(self.retry_seconds * (2**attempt // 2))
                pending = self._ask_for_bills(every=True)
        cap, left = wanted(), most - self.ledger.seconds
        if job.can_be_capped:
            cap = max(math.ceil(job.seconds * self.ledger.pace), math.floor(min(cap, left)))
        if cap > left:
            to_come = f" {pending:g} are set aside for bills still to come." if pending else ""
            raise SecondsSpent(
                f"The budget of {self.budget_seconds:g} device seconds is spent: "
                f"{max(0, left):.3g} are left, and the next job needs {cap:.3g}.{to_come}"
            )
        return cap

    def _fault_of(self, error: Exception) -> Fault:
        return error.fault if isinstance(error, NoAnswer) else self.fault(error)

    def _give_up(self, entry: Entry) -> None:
        """Make room for another submission. What this one has booked stays booked."""
        entry.id = entry.label = entry.held = None
        self.ledger.write(entry)

    def _recover(self, error: Exception, entry: Entry, attempt: int) -> None:
        """Update the entry after an error. Then wait for a retry, or raise QexpError."""
        fault, sent, ended = self._fault_of(error), bool(entry.id), isinstance(error, NoAnswer)
        if entry.held and fault is Fault.LOST:
            fault = Fault.INVALID
        # Only the service's word on the job itself, and no failed request, leads to another.
        if sent and ended and fault in (Fault.LOST, Fault.QUOTA):
            self._give_up(entry)
        # Asking after a job costs nothing, whatever went wrong with the reply.
        if attempt < self.retries and (fault in _WORTH_A_RETRY or (sent and fault is Fault.OTHER)):
            _pause(self.retry_seconds * 2**attempt)
            return
        cause = "failed" if fault is Fault.MISSING and not sent else fault.value
        message = f"backend={self.name} {cause}: {self.explained(error)}."
        advice = "Answered jobs are on record, so going on will not pay for them again."
        if entry.id and (ended or fault is Fault.MISSING):
            hold = entry.hold_file
            advice = f"To pay for another in place of job {entry.id}, delete {hold} and go on."
            write_atomically(hold, f"{message}\n{advice}\n")
            entry.held = True
            self.ledger.write(entry)
        raise QexpError(f"{message} {advice}") from None


def _seed_from(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def _pause(seconds: float) -> None:
    """Sleep, but stop at the run's deadline."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        check_time()
        time.sleep(min(left, 0.2))
