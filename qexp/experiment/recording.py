"""A fit on record: its folder's files, its logger, and stopping where it can be saved."""

import dataclasses
import platform
import time
from collections.abc import Callable
from importlib.metadata import version

from qexp.core.arrays import Data
from qexp.core.documents import damaged, write_document
from qexp.core.errors import describe
from qexp.core.notices import gathered
from qexp.core.outputs import is_own
from qexp.core.processes import StopRequest
from qexp.experiment.loop import TrainingLoop
from qexp.runs.checkpoint import START_AGAIN, write_checkpoint
from qexp.runs.folder import RunFolder
from qexp.runs.policy_file import write_policy

#: Called with each row of metrics and the expected number of iterations. True ends training.
Watcher = Callable[[Data, int], bool | None]
_RECORDED_VERSIONS = ("qexp", "gymnasium", "numpy", "numba", "qiskit", "qiskit-aer", "dimod")


def unwatched(row: Data, total: int) -> None:
    """The watcher that does nothing."""


class Recording:
    """Runs a fit, and keeps its folder up to date."""

    def __init__(self, fit: TrainingLoop, lineage: Data) -> None:
        self.fit, self.parts, self.folder = fit, fit.parts, RunFolder(fit.parts.folder)
        #: The result's keys on where the policy came from: `init`, `earlier` and the digests.
        self.lineage = lineage
        self._saved_at = time.perf_counter()

    def restore(self, state: Data) -> None:
        try:
            self.fit.restore(state)
        except (LookupError, TypeError, ValueError) as error:
            cause = f"it does not fit config.yaml: {describe(error)}"
            raise damaged(self.folder.checkpoint, cause, START_AGAIN) from None

    def run(self, watcher: Watcher, stop: StopRequest) -> None:
        fit, logger, every = self.fit, self.parts.logger, self.parts.settings.checkpoint_seconds
        # Rows logged after the checkpoint are logged again. To a logger, a resumed run is new.
        self.folder.write_metrics(fit.rows)
        for earlier in fit.rows:
            logger.log(earlier)
        if not fit.started:
            self.save()
        for row in fit.run():
            if row is not None:
                self.folder.append_metrics(row)
                logger.log(row)
                fit.halted |= bool(watcher(row, fit.expected_iterations))
            elif stop.received:
                self.save()
                raise stop.error()
            elif stop.save_wanted or time.perf_counter() - self._saved_at >= every:
                stop.save_wanted = False
                self.save()
        self.save()

    def save(self) -> None:
        context = {"space": dataclasses.asdict(self.parts.save_task()), "lineage": self.lineage}
        write_checkpoint(self.folder.checkpoint, self.fit.state() | context)
        if self.fit.started:
            # Only a finished policy has one, or an older one would pass for an edit.
            if is_own(self.folder.rules):
                self.folder.rules.unlink()
            write_policy(self.folder.policy, self.parts.policy)
        self._saved_at = time.perf_counter()

    def write_result(self, status: str, details: Data | None = None) -> Data:
        parts = self.parts
        parts.meter.settle()
        result = {
            "status": status,
            **parts.names(),
            "seed": parts.settings.seed,
            "iterations": self.fit.iteration,
            "solved": False,
            **(details or {}),
            "cost": dataclasses.asdict(parts.cost),
            "access": sorted(parts.meter.access),
            **self.lineage,
            "warnings": gathered(),
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in _RECORDED_VERSIONS},
        }
        write_document(self.folder.result, result)
        return result
