"""Training planned runs through one of Hydra's launchers."""

import contextlib
import functools
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from hydra.utils import instantiate
from joblib import Parallel, delayed
from omegaconf import DictConfig
from submitit.core.utils import UncompletedJobError

from qexp.api.submitted import slurm_jobs, wait_for_jobs
from qexp.config import overrides as typed
from qexp.config.composed import config_errors
from qexp.config.composer import Composer
from qexp.config.plans import Plan
from qexp.config.source import choices_of, loader_for
from qexp.core.cores import cores, share_of_cores
from qexp.core.errors import InputError, Stopped, describe
from qexp.core.given import anything_given
from qexp.core.locations import use_import_folder
from qexp.core.notices import gathering, plain_warnings, warn
from qexp.core.processes import exit_with_parent, requeue_signal
from qexp.experiment.training import train_or_resume

#: How often a Slurm job that runs out of time is requeued. The launcher's own default is never.
REQUEUES = 20


def _train_job(
    plans: list[Plan],
    import_folder: Path | None,
    environment: dict[str, str],
    launched_by: int,
    config: DictConfig,
) -> None:
    """Train the run of the current job, perhaps in another process or on another machine.

    Args:
        plans: The run of each job.
        import_folder: The folder with the user's own code.
        environment: Variables that keep a job to its share of the cores.
        launched_by: The id of the launching process.
        config: The job's config, which Hydra hands over. The plan's is used in its place.
    """
    number = HydraConfig.get().job.num
    plan = plans[number]
    use_import_folder(import_folder)
    if os.getppid() == launched_by:
        # An orphan would keep its folder locked against the restart.
        exit_with_parent(launched_by)
    label = f"[{number + 1}/{len(plans)}] {plan.label}"
    os.environ.update(environment)
    # The launching process has its own way of showing warnings.
    shown = contextlib.nullcontext() if os.getpid() == launched_by else plain_warnings()
    try:
        with shown, _requeued_once_saved(), gathering(plan.warnings):
            result = train_or_resume(plan.config, plan.folder).finished_record
    except Stopped as error:
        if error.exit_status > 1:
            # Hydra would carry on with the next job after an ordinary exception.
            raise KeyboardInterrupt from None
        print(f"{label}: {error}", file=sys.stderr, flush=True)
    except Exception as error:
        print(f"{label}: failed: {describe(error)}", file=sys.stderr, flush=True)
    else:
        print(f"{label}: {result.test.value:.5g}{', solved' if result.solved else ''}", flush=True)


@contextlib.contextmanager
def _requeued_once_saved() -> Iterator[None]:
    """Pass the signal that a run held back on to submitit's handler, which ends the process."""
    try:
        yield
    except Stopped as error:
        if (number := requeue_signal()) and error.exit_status == 128 + number:
            signal.raise_signal(number)
        raise


def launch(composer: Composer, overrides: list[str], root: Path, plans: list[Plan]) -> None:
    """Train the planned runs on the launcher that the overrides choose, and wait for them."""
    own = [
        text
        for text in typed.expand(overrides)[0]
        if typed.key_of(text).startswith(("hydra", "experiment"))
    ]
    if anything_given():
        for text in own:
            if typed.key_of(text) in ("hydra/launcher", "hydra.launcher") and "=basic" not in text:
                raise InputError(
                    f"{text} starts other processes, which cannot be given env=, circuit= or "
                    "another object. Leave it out, or save yours in a file and name that in the "
                    "overrides."
                )
        own.append("hydra/launcher=basic")
    # The plans hold each run's config and folder, so Hydra's jobs need neither.
    master = composer.compose(
        [*own, f"hydra.sweep.dir={typed.quoted(root)}", "hydra.sweep.subdir=."]
    )
    settings = master.hydra.launcher
    if settings.get("max_num_timeout") == 0 and not any("max_num_timeout" in t for t in own):
        settings.max_num_timeout = REQUEUES
    wait = functools.partial(wait_for_jobs, settings, [plan.folder for plan in plans])
    wait()
    if not (plans := [plan for plan in plans if not plan.finished]):
        return
    local = settings._target_.endswith("LocalLauncher")
    environment = share_of_cores(cores()) if local else {}
    task = functools.partial(_train_job, plans, composer.config_dir, environment, os.getpid())
    context = HydraContext(loader_for(choices_of(master)), _job_callbacks(master))
    with config_errors():
        launcher = Plugins.instance().instantiate_launcher(context, task, master)
    kept = list(master.hydra.overrides.task)

    earlier = set(slurm_jobs(settings))

    def send(first: int, count: int) -> None:
        try:
            launcher.launch([kept] * count, initial_job_idx=first)
        except UncompletedJobError as error:
            print(f"A job ended without a result: {describe(error)}", file=sys.stderr, flush=True)

    if local:
        # That launcher starts every job, and its clock, at once. So each waits here for a core.
        Parallel(cores(), "threading")(delayed(send)(first, 1) for first in range(len(plans)))
    else:
        send(0, len(plans))
    # The launcher stops waiting at the first job that dies.
    wait(new=slurm_jobs(settings).keys() - earlier)


def _job_callbacks(config: DictConfig) -> Any:
    """Make what `hydra.callbacks` names, in the form in which a launcher calls it."""
    callbacks = list(map(instantiate, (config.hydra.callbacks or {}).values()))
    return SimpleNamespace(
        on_job_start=functools.partial(_notify, callbacks, "on_job_start"),
        on_job_end=functools.partial(_notify, callbacks[::-1], "on_job_end"),
    )


def _notify(callbacks: list[Any], event: str, **arguments: Any) -> None:
    """Tell each callback of an event. One that fails does not stop the job."""
    for callback in callbacks:
        try:
            getattr(callback, event)(**arguments)
        except Exception as error:
            warn(f"{type(callback).__name__}.{event} failed: {describe(error)}")
