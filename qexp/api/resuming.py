"""Continuing a stored run, under the few overrides that it can take."""

from pathlib import Path

from qexp.api.estimates import announce, is_budgeted
from qexp.api.progress import Callback, watching
from qexp.api.shown import short
from qexp.config import overrides as typed
from qexp.config.composer import Composer
from qexp.config.reuse import may_change
from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.given import name_and_digest
from qexp.core.nested import flatten
from qexp.core.notices import warn
from qexp.experiment.training import assemble, resume
from qexp.runs.folder import RunFolder
from qexp.runs.stored import StoredRun

_LIMITS = ("optimizer.iterations", "budget.env_steps", "budget.seconds")


def resume_run(
    composer: Composer,
    run: StoredRun,
    words: list[str],
    trust: bool,
    progress: bool | None,
    callback: Callback | None,
) -> None:
    """Check the overrides and continue the run. `Run.resume` documents the arguments."""
    # An object that a key had is not stored, and so may be given again.
    stored = flatten(run.config)
    again = {
        f"{key}={typed.quoted(value)}" for key, value in stored.items() if name_and_digest(value)
    }
    keys = [typed.key_of(word) for word in words if word not in again]
    for key in keys:
        if not (may_change(key) or key in _LIMITS):
            raise InputError(
                f"{key} cannot change part-way through a run: only {', '.join(_LIMITS)}, "
                "logger, the backend's budgets and checkpoint_seconds can. Leave it out, or "
                f"start a new run from this policy with init={short(run.path)}."
            )
    finished = RunFolder(run.path).finished
    further = bool({*keys} & {*_LIMITS}) or (
        finished and run.finished_record.stopped_by == "callback"
    )
    config = composer.amended(composer.migrated(run.config), words)
    if (further or not finished) and is_budgeted(config, trust):
        _announce_whole(composer, run, config, trust)
    with watching(config, progress, callback) as watcher:
        resume(run.path, config, watcher, trust, further)


def _announce_whole(composer: Composer, run: StoredRun, config: Data, trust: bool) -> None:
    """Print an estimate for the whole run, since the backend's budgets hold for all of it."""
    spent = run.metrics[-1].get("device_seconds", 0) if run.metrics else 0
    # The dry run builds every part, which a stranger's folder must not be able to use.
    assemble(config | {"init": None}, Path(), trust)
    try:
        announce(composer, config, label=f"The whole run, with the {spent:.4g} device s so far:")
    except InputError as error:
        warn(f"There is no estimate, and the backend's budgets still hold. {error}")
