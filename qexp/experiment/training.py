"""A run from its config to its result, with its status on record however it ends."""

import contextlib
import dataclasses
import platform
from importlib.metadata import version
from pathlib import Path

import numpy as np

from qexp.core.arrays import Data
from qexp.core.documents import write_document
from qexp.core.errors import InputError, QexpError, Stopped, describe
from qexp.core.files import make_folder
from qexp.core.processes import StopRequest
from qexp.experiment.loop import Loop, Watcher
from qexp.experiment.parts import Parts
from qexp.experiment.scoring import final_test
from qexp.policies.base import Policy
from qexp.runs.folder import RunFolder
from qexp.runs.policy_file import write_policy
from qexp.runs.run import Run

_RECORDED_VERSIONS = ("qexp", "gymnasium", "numpy", "numba", "qiskit", "qiskit-aer", "dimod")


def unwatched(row: Data, total: int) -> None:
    """The watcher that does nothing."""


def assemble(config: Data, path: Path, trust: bool = True) -> Parts:
    parts = Parts(config, path, trust, _teacher)
    if parts.settings.teacher is not None:
        teacher = assemble(parts.settings.teacher, RunFolder(path).teacher, trust)
        parts.settings.teacher = teacher.resolved_config()
    elif hasattr(parts.optimizer, "teacher"):
        # Absolute, so that the run can be resumed from anywhere.
        parts.optimizer.teacher = str(Path(parts.optimizer.teacher).expanduser().absolute())
        if _teacher(parts).space.shape != parts.task.space.shape:
            raise InputError(
                f"The teacher in {parts.optimizer.teacher} has other observations or actions "
                f"than env={parts.task.name}. Choose the env that it was trained on."
            )
    return parts


def train(config: Data, path: Path, watcher: Watcher = unwatched, trust: bool = True) -> Run:
    parts, folder = assemble(config, path, trust), RunFolder(path)
    make_folder(path, "hydra.run.dir")
    with folder.locked():
        if folder.holds_run:
            raise InputError(
                f"{path} already holds a run. Continue it with: {folder.resume_command}\n"
                "To start a new one, choose another folder with hydra.run.dir=..."
            )
        folder.write_config(parts.resolved_config())
        return _complete(Loop(parts, folder, watcher))


def resume(path: Path, config: Data, watcher: Watcher = unwatched, trust: bool = False) -> Run:
    """`config` is the folder's own, with any changes that leave the training as it was."""
    folder = RunFolder(path)
    if folder.finished:
        return Run(path, trust)
    parts = assemble(config, path, trust)
    with folder.locked():
        loop = Loop(parts, folder, watcher)
        loop.restore()
        folder.write_config(parts.resolved_config())
        return _complete(loop)


def train_or_resume(
    config: Data, path: Path, watcher: Watcher = unwatched, trust: bool = True
) -> Run:
    if RunFolder(path).holds_run:
        return resume(path, config, watcher, trust)
    return train(config, path, watcher, trust)


def _teacher(parts: Parts) -> Policy:
    if parts.settings.teacher is None:
        return Run(Path(parts.optimizer.settings()["teacher"])).policy
    path = RunFolder(parts.folder).teacher
    return train_or_resume(parts.settings.teacher, path, trust=parts.trust).policy


def _complete(loop: Loop) -> Run:
    parts, folder, stop = loop.parts, loop.folder, StopRequest()
    result = _record(loop, "running")
    try:
        with stop.listening():
            parts.logger.start(parts.resolved_config(), folder.path)
            # A resumed run is a new stream to its logger, so the curve so far is sent again.
            for row in loop.rows:
                parts.logger.log(row)
            loop.run(stop)
            stop.at_once = True
            if stop.received:
                raise stop.error()
            scores = _conclude(loop)
        result = _record(loop, "finished", scores)
        if parts.settings.evaluation.pictures:
            from qexp.pictures.run import draw_run

            draw_run(folder.path, result, loop.rows, parts.task, parts.policy)
    except (Stopped, KeyboardInterrupt) as error:
        if result["status"] == "finished":
            raise
        stopped = error if isinstance(error, Stopped) else stop.error()
        result = _record(loop, "interrupted", {"error": str(stopped)})
        advice = f"Continue with: {folder.resume_command} {stopped.resume_with}".strip()
        raise type(stopped)(f"{stopped} {advice}", stopped.exit_status) from None
    except Exception as error:
        if result["status"] != "finished":
            result = result | {"status": "failed"}
            # On a full disk this fails too, and the first error is the one to show.
            with contextlib.suppress(QexpError):
                result = _record(loop, "failed", {"error": describe(error)})
        raise
    finally:
        parts.logger.finish(result, parts.policy.describe())
    return Run(folder.path, parts.trust)


def _conclude(loop: Loop) -> Data:
    parts, last = loop.parts, loop.rows[-1]
    extra = parts.optimizer.finish()
    write_policy(loop.folder.policy, parts.policy)
    loop.count_seconds()
    train_seconds = parts.cost.seconds
    iterations, curve = np.array(
        [[row["iteration"], row["validation/mean"]] for row in loop.rows]
    ).T
    # Over the whole budget, so that a run that stops early keeps its last score.
    whole_curve = np.interp(np.linspace(0, loop.total, 1000), iterations, curve)
    validation = {key[11:]: value for key, value in last.items() if key.startswith("validation/")}
    settings = parts.settings
    return {
        "size": parts.policy.size,
        "size_unit": parts.policy.size_unit,
        "train": {"mean": last["train/mean"], "seconds": train_seconds, **extra},
        "validation": validation | {"area": float(whole_curve.mean())},
        **final_test(parts.task, parts.policy, settings.seed, settings.evaluation.episodes),
        **parts.backend.facts(),
    }


def _record(loop: Loop, status: str, details: Data | None = None) -> Data:
    loop.count_seconds()
    parts = loop.parts
    result = {
        "status": status,
        **parts.names(),
        "seed": parts.settings.seed,
        "iterations": loop.iteration,
        "solved": False,
        **(details or {}),
        "cost": dataclasses.asdict(parts.cost),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in _RECORDED_VERSIONS},
    }
    write_document(loop.folder.result, result)
    return result
