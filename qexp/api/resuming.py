"""Continuing a stored run, under the few overrides that it can take."""

from pathlib import Path

from qexp.api.estimates import announce, is_budgeted
from qexp.api.progress import Callback, watching
from qexp.api.shown import short
from qexp.config import overrides as typed
from qexp.config.composer import Composer
from qexp.config.provenance import LIMITS
from qexp.config.reuse import may_change
from qexp.core.errors import InputError
from qexp.core.given import name_and_digest
from qexp.core.nested import flatten
from qexp.core.notices import warn
from qexp.experiment.training import assemble, resume
from qexp.runs.folder import RunFolder
from qexp.runs.stored import StoredRun


def resume_run(
    path: Path,
    words: list[str],
    trust: bool,
    config_dir: Path | None,
    progress: bool | None,
    callback: Callback | None,
) -> None:
    """Check the overrides and continue the run. `Run.resume` documents the arguments."""
    composer, run = Composer(config_dir), StoredRun(path, trust)
    # An object that a key had is not stored, and so may be given again.
    again = {
        f"{key}={typed.quoted(value)}"
        for key, value in flatten(run.config).items()
        if name_and_digest(value)
    }
    keys = [typed.key_of(word) for word in words if word not in again]
    for key in keys:
        if not (may_change(key) or key in LIMITS):
            raise InputError(
                f"{key} cannot change part-way through a run: only {', '.join(LIMITS)}, "
                "logger, the backend's budgets and checkpoint_seconds can. Leave it out, or "
                f"start a new run from this policy with init={short(path)}."
            )
    finished = RunFolder(path).finished
    further = any(key in LIMITS for key in keys) or (
        finished and run.finished_record.stopped_by == "callback"
    )
    config = composer.amended(composer.migrated(run.config), words)
    if (further or not finished) and is_budgeted(config, trust):
        # The backend's budgets hold for the whole run, so the estimate is of all of it.
        spent = run.metrics[-1].get("device_seconds", 0) if run.metrics else 0
        # The dry run builds every part, which a stranger's folder must not be able to use.
        assemble(config | {"init": None}, Path(), trust)
        try:
            announce(
                composer, config, label=f"The whole run, with the {spent:.4g} device s so far:"
            )
        except InputError as error:
            warn(f"There is no estimate, and the backend's budgets still hold. {error}")
    with watching(config, progress, callback) as watcher:
        resume(path, config, watcher, trust, further)
