"""Driving a training loop, while keeping its run folder and its logger up to date."""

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
    """Do nothing. This is the watcher of a run that nobody watches."""


class Recording:
    """A training loop with the files that record it: metrics, checkpoint, policy and result.

    Args:
        loop: The loop to drive.
        lineage: The result's keys on where the policy came from: `init`, `earlier` and the digests
            of its inputs.
    """

    def __init__(self, loop: TrainingLoop, lineage: Data) -> None:
        self.loop, self.parts, self.folder = loop, loop.parts, RunFolder(loop.parts.folder)
        self.lineage = lineage
        self._saved_at = time.perf_counter()

    def restore(self, state: Data) -> None:
        """Put the loop into a checkpoint's state, or raise an `InputError` if that does not fit."""
        try:
            self.loop.restore(state)
        except (LookupError, TypeError, ValueError) as error:
            cause = f"it does not fit config.yaml: {describe(error)}"
            raise damaged(self.folder.checkpoint, cause, START_AGAIN) from None

    def run(self, watcher: Watcher, stop: StopRequest) -> None:
        """Train until the loop ends, and save a checkpoint from time to time and at the end.

        Args:
            watcher: It is called with each row of metrics, and may end training.
            stop: It is looked at between iterations, where the state can be saved.

        Raises:
            Stopped: A signal asked the run to stop. The checkpoint has been saved.
        """
        loop, logger, every = self.loop, self.parts.logger, self.parts.settings.checkpoint_seconds
        # Rows logged after the checkpoint are logged again. To a logger, a resumed run is new.
        self.folder.write_metrics(loop.rows)
        for earlier in loop.rows:
            logger.log(earlier)
        if not loop.started:
            self.save()
        for row in loop.run():
            if row is not None:
                self.folder.append_metrics(row)
                logger.log(row)
                loop.halted |= bool(watcher(row, loop.expected_iterations))
            elif stop.received:
                self.save()
                raise stop.error()
            elif stop.save_wanted or time.perf_counter() - self._saved_at >= every:
                stop.save_wanted = False
                self.save()
        self.save()

    def save(self) -> None:
        """Write the checkpoint and, once training has begun, the policy as it stands."""
        context = {"space": dataclasses.asdict(self.parts.save_task()), "lineage": self.lineage}
        write_checkpoint(self.folder.checkpoint, self.loop.state() | context)
        if self.loop.started:
            # Only a finished run has a rules.txt, or older rules would pass for an edit.
            if is_own(self.folder.rules):
                self.folder.rules.unlink()
            write_policy(self.folder.policy, self.parts.policy)
        self._saved_at = time.perf_counter()

    def write_result(self, status: str, details: Data | None = None) -> Data:
        """Write result.json with `details`, such as the scores or an error, and return it."""
        parts = self.parts
        parts.meter.settle()
        result = {
            "status": status,
            **parts.names(),
            "seed": parts.settings.seed,
            "iterations": self.loop.iteration,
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
