"""Many runs on one of Hydra's launchers. All are checked before any starts."""

import contextlib
import functools
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from joblib import Parallel, delayed
from omegaconf import DictConfig
from submitit.core.utils import UncompletedJobError

from qexp.cli.callbacks import JobCallbacks
from qexp.cli.console import short, write_report
from qexp.cli.estimates import announce
from qexp.cli.many import for_each
from qexp.cli.submitted import slurm_jobs, wait_for_jobs
from qexp.config import overrides as typed
from qexp.config.composer import Composer, config_errors, output_folder, with_seed
from qexp.config.evaluating import evaluate_with
from qexp.config.plans import Plan, experiment_of, plan_continuations, plan_runs
from qexp.core.cores import cores, share_of_cores
from qexp.core.errors import QexpError, Stopped, describe
from qexp.core.files import make_folder
from qexp.core.locations import use_import_folder
from qexp.core.notices import plain_warnings
from qexp.core.processes import exit_with_parent, requeue_signal
from qexp.experiment.training import train_or_resume
from qexp.runs.folder import RunFolder, score_of
from qexp.runs.run import Run

#: How often a Slurm job that runs out of time is requeued. The launcher's own default is never.
REQUEUES = 20


@dataclass(frozen=True)
class _Task:
    """What a launcher calls, perhaps in another process or on another machine."""

    plans: list[Plan]
    import_folder: Path | None
    #: Variables that keep a job to its share of the cores.
    environment: dict[str, str]
    launched_by: int = field(default_factory=os.getpid)

    def __call__(self, config: DictConfig) -> None:
        number = HydraConfig.get().job.num
        plan = self.plans[number]
        use_import_folder(self.import_folder)
        if os.getppid() == self.launched_by:
            # An orphan would keep its folder locked against the restart.
            exit_with_parent(self.launched_by)
        label = f"[{number + 1}/{len(self.plans)}] {plan.label}"
        os.environ.update(self.environment)
        try:
            with _warnings_of(self.launched_by), _requeued_once_saved():
                result = train_or_resume(plan.config, plan.folder).result
        except Stopped as error:
            if error.exit_status > 1:
                # Hydra would carry on with the next job after an ordinary exception.
                raise KeyboardInterrupt from None
            print(f"{label}: {error}", file=sys.stderr, flush=True)
        except Exception as error:
            print(f"{label}: failed: {describe(error)}", file=sys.stderr, flush=True)
        else:
            score = score_of(result["test"])
            print(f"{label}: {score:.5g}{', solved' if result['solved'] else ''}", flush=True)


@contextlib.contextmanager
def _requeued_once_saved() -> Iterator[None]:
    """Pass the signal that a run held back on to submitit's handler, which ends the process."""
    try:
        yield
    except Stopped as error:
        if (number := requeue_signal()) and error.exit_status == 128 + number:
            signal.raise_signal(number)
        raise


def _warnings_of(launcher: int) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext() if os.getpid() == launcher else plain_warnings()


def multirun(composer: Composer, overrides: list[str], composed: DictConfig) -> None:
    root = output_folder(composed, overrides, many=True)
    plans = plan_runs(composer, overrides, composed, root)
    make_folder(root, "hydra.sweep.dir")
    again = f"Run the same command with hydra.sweep.dir={shlex.quote(short(root))} to continue."
    try:
        whole = _complete(composer, overrides, root, plans)
        if later := plan_continuations(composer, overrides, composed, plans if whole else [], root):
            _complete(composer, overrides, root / "continued", later)
        experiment = experiment_of(composed)
        _evaluate(composer, experiment.evaluated(plans), experiment.evaluations)
    except KeyboardInterrupt:
        raise Stopped(f"Stopped. {again}", 130) from None
    write_report([root], root)
    if unfinished := sum(not RunFolder(plan.folder).finished for plan in plans + later):
        raise QexpError(f"{unfinished} of {_runs(plans + later)} did not finish. {again}")


def _runs(plans: list[Plan]) -> str:
    return "1 run" if len(plans) == 1 else f"{len(plans)} runs"


def _complete(composer: Composer, overrides: list[str], root: Path, plans: list[Plan]) -> bool:
    """Whether all have finished in the end."""
    pending = [plan for plan in plans if not plan.finished]
    done = len(plans) - len(pending)
    print(f"{_runs(plans)} in {short(root)}, {done} already finished", flush=True)
    for plan in {repr(with_seed(plan.config, 0)): plan for plan in reversed(pending)}.values():
        announce(composer, plan.config, label=f"{plan.label}, and each of its other seeds:")
    if pending:
        _launch(composer, overrides, root, pending)
    return all(RunFolder(plan.folder).finished for plan in pending)


def _evaluate(composer: Composer, plans: list[Plan], lines: list[str]) -> None:
    finished = [plan.folder for plan in plans if RunFolder(plan.folder).finished]
    changes = [each for line in lines for each in typed.expand(shlex.split(line))]
    if finished and changes:
        for_each(finished, functools.partial(_evaluate_one, composer.config_dir, changes))


def _evaluate_one(config_dir: Path | None, changes: list[list[str]], folder: Path) -> None:
    composer = Composer(config_dir)
    for overrides in changes:
        run = Run(folder, trust=True)
        result = evaluate_with(composer, run, overrides, True, reuse=True, before=announce)[1]
        print(f"{' '.join(overrides)}: {score_of(result['test']):.5g}", flush=True)


def _launch(composer: Composer, overrides: list[str], root: Path, plans: list[Plan]) -> None:
    own = [
        text
        for text in typed.expand(overrides)[0]
        if typed.key_of(text).startswith(("hydra", "experiment"))
    ]
    # The plans hold each run's config and folder, so Hydra's jobs need neither.
    master = composer.compose(
        [*own, f"hydra.sweep.dir={typed.quoted(root)}", "hydra.sweep.subdir=."]
    )
    settings = master.hydra.launcher
    if settings.get("max_num_timeout") == 0 and not any("max_num_timeout" in t for t in own):
        settings.max_num_timeout = REQUEUES
    wait = functools.partial(wait_for_jobs, settings, [plan.folder for plan in plans])
    wait()
    if not (plans := [plan for plan in plans if not RunFolder(plan.folder).finished]):
        return
    local = settings._target_.endswith("LocalLauncher")
    task = _Task(plans, composer.config_dir, share_of_cores(cores()) if local else {})
    context = HydraContext(composer.loader(master), JobCallbacks(master))  # type: ignore[arg-type]
    with config_errors():
        launcher = Plugins.instance().instantiate_launcher(context, task, master)
    kept = list(master.hydra.overrides.task)

    earlier = set(slurm_jobs(settings))

    def launch(first: int, count: int) -> None:
        try:
            launcher.launch([kept] * count, initial_job_idx=first)
        except UncompletedJobError as error:
            print(f"A job ended without a result: {describe(error)}", file=sys.stderr, flush=True)

    if local:
        # That launcher starts every job, and its clock, at once. So each waits here for a core.
        Parallel(cores(), "threading")(delayed(launch)(first, 1) for first in range(len(plans)))
    else:
        launch(0, len(plans))
    # The launcher stops waiting at the first job that dies.
    wait(new=slurm_jobs(settings).keys() - earlier)
