"""Waiting for submitit's queued and running jobs, which outlive the command that sent them."""

import glob
import re
import time
from collections.abc import Collection
from pathlib import Path

from omegaconf import DictConfig
from submitit import SlurmJob

from qexp.core.errors import InputError
from qexp.runs.folder import RunFolder

POLL_SECONDS = 1
#: Slurm's states of a job that may yet train. submitit takes several of them for its end.
_ALIVE = (
    *("PENDING", "CONFIGURING", "RUNNING", "COMPLETING", "SUSPENDED", "STOPPED", "RESIZING"),
    *("SIGNALING", "PREEMPTED", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD"),
)
_SUBMITTED = "_submitted.pkl"


def slurm_jobs(launcher: DictConfig) -> dict[str, Path]:
    """Return the folder of each job that this launcher has ever submitted, by the job's id."""
    if not launcher._target_.endswith("SlurmLauncher"):
        return {}
    folders = re.sub("%[jAat]", "*", glob.escape(str(Path(launcher.submitit_folder).expanduser())))
    files = map(Path, glob.glob(f"{folders}/*{_SUBMITTED}"))  # noqa: PTH207 (it may be absolute)
    return {file.name.removesuffix(_SUBMITTED): file.parent for file in files}


def wait_for_jobs(launcher: DictConfig, runs: list[Path], new: Collection[str] = ()) -> None:
    """Wait until no job is left that could train in one of the `runs`.

    A job that Slurm's accounting does not know is yet to appear there if it is among the `new` ids,
    and has otherwise been forgotten.
    """
    if "submitit_folder" not in launcher:
        return
    jobs: list[SlurmJob[object]] = [SlurmJob(at, id_) for id_, at in slurm_jobs(launcher).items()]
    announced = False
    while True:
        jobs = [job for job in jobs if _is_alive(job, job.job_id in new)]
        # A lock is tried only when no job is about to take it.
        if not jobs and not any(map(_is_in_training, runs)):
            return
        if not announced:
            names = f": {' '.join(sorted(job.job_id for job in jobs))}" if jobs else ""
            print(f"Waiting for jobs that are still queued or running{names}", flush=True)
            announced = True
        time.sleep(POLL_SECONDS)


def _is_alive(job: SlurmJob[object], is_new: bool) -> bool:
    if job.paths.result_pickle.exists():
        return False
    return (state := job.state) in _ALIVE or (is_new and state == "UNKNOWN")


def _is_in_training(run: Path) -> bool:
    if not run.is_dir():
        return False
    try:
        with RunFolder(run).locked():
            return False
    except InputError:
        return True
