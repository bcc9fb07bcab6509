"""Devices that cost money: a budget of jobs, and a ledger so that none is paid for twice."""

import hashlib
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from qexp.backends.base import Backend
from qexp.core.arrays import Array, Data
from qexp.core.component import NonNegative, Whole
from qexp.core.cost import Cost
from qexp.core.documents import read_document, write_document
from qexp.core.errors import InputError, QexpError, Stopped, describe


class JobsSpent(Stopped):
    """The run has sent as many jobs as it may."""

    resume_with = "backend.budget=<a larger number>"


class JobFailed(QexpError):
    """The device gave up on a job, so asking for its result again would not help."""


@dataclass
class _Entry:
    """One request in the ledger."""

    submissions: Whole
    id: str = ""
    answer: list[Any] = field(default_factory=list)


@dataclass(kw_only=True, eq=False)
class Paid(Backend, ABC):
    """A backend that books each job before it is sent."""

    budget: Whole | None
    retries: Whole
    retry_seconds: NonNegative

    #: The environment variable that may hold the token, to keep it out of messages.
    token_variable: ClassVar[str]

    def setup(self, rng: np.random.Generator, cost: Cost, folder: Path) -> None:
        super().setup(rng, cost, folder / "jobs")
        if self.budget is None:
            raise InputError(
                f"backend={self.name} needs a budget, since a real device's jobs cost money. "
                "Say how many it may send, as in backend.budget=100."
            )

    @abstractmethod
    def is_passing(self, error: Exception) -> bool:
        """Whether the same request might succeed a little later."""

    @cached_property
    def spent(self) -> int:
        return sum(
            read_document(path, _Entry)["submissions"] for path in self.folder.glob("*.json")
        )

    def facts(self) -> Data:
        return super().facts() | {"jobs": self.spent}

    def explained(self, error: Exception) -> str:
        token = os.environ.get(self.token_variable)
        return describe(error).replace(token, "***") if token else describe(error)

    def once(
        self,
        request: bytes,
        submit: Callable[[int], str],
        collect: Callable[[str], Array],
        seed: int | None = None,
    ) -> Array:
        """`submit(seed)` gives a job's id, and `collect(id)` its answer.

        A resumed run repeats its requests and its draws, so it finds their answers on record.
        """
        seed = int(self.rng.integers(2**31)) if seed is None else seed
        path = self.folder / f"{hashlib.sha256(b'%d ' % seed + request).hexdigest()[:24]}.json"
        entry: dict[str, Any] = read_document(path, _Entry) if path.exists() else {"submissions": 0}
        attempt = 0
        while "answer" not in entry:
            try:
                if "id" not in entry:
                    self._charge(path, entry)
                    entry["id"] = submit(seed)
                    write_document(path, entry)
                entry["answer"] = collect(entry["id"])
                write_document(path, entry)
            except JobFailed:
                write_document(path, {"submissions": entry["submissions"]})
                raise
            except QexpError:
                raise
            except Exception as error:
                if attempt >= self.retries or not self.is_passing(error):
                    raise QexpError(
                        f"backend={self.name} failed: {self.explained(error)}. Finished jobs are "
                        "on record, so qexp resume will not pay for them again."
                    ) from None
                time.sleep(self.retry_seconds * 2**attempt)
                attempt += 1
        return np.asarray(entry["answer"])

    def _charge(self, path: Path, entry: Data) -> None:
        """Before the job is sent: one whose receipt is lost on the way may still be billed."""
        if self.spent >= (self.budget or 0):
            raise JobsSpent(f"The budget of {self.budget} jobs is spent.")
        self.folder.mkdir(parents=True, exist_ok=True)
        entry["submissions"] += 1
        write_document(path, entry)
        self.spent += 1
