"""`qexp evaluate`: testing a stored run under overrides, with a result beside the run's own."""

import contextlib
import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path

from qexp.config import overrides as typed
from qexp.config import provenance
from qexp.config.composer import Composer
from qexp.config.reuse import may_change
from qexp.core.arrays import Data
from qexp.core.documents import FORMAT, read_document, to_json, write_document
from qexp.core.errors import InputError, Stopped
from qexp.core.files import make_folder
from qexp.core.fingerprint import fingerprint
from qexp.core.given import unversioned
from qexp.core.nested import flatten
from qexp.core.notices import warn
from qexp.core.results import Evaluation
from qexp.core.secrets import masked_overrides
from qexp.envs.playing import versions
from qexp.experiment.datasets.history import prepare_test
from qexp.experiment.inputs import noise_digests
from qexp.experiment.parts import build_part
from qexp.experiment.retest import final_task, join_log, retest
from qexp.experiment.schema import comparable
from qexp.runs.finding import edit_of
from qexp.runs.folder import RunFolder
from qexp.runs.migrations.evaluations import rename_evaluation
from qexp.runs.stored import StoredRun

_CHANGEABLE = ("backend", "env", "evaluation", "seed")
_NOT_IN_A_TEST = dict.fromkeys(
    (f"evaluation.{key}" for key in ("points", "validation_episodes", "curve_share", "pictures")),
    "it is for training",
) | dict.fromkeys(
    ("env.ranges", "env.features", "env.actions", "env.action_levels"), "the policy keeps its own"
)


def config_of_test(composer: Composer, run: StoredRun, overrides: list[str], trust: bool) -> Data:
    """Apply overrides to a run's config, with the env of its last stage, for a test."""
    for key in typed.values(overrides):
        if key.split(".")[0] not in (*_CHANGEABLE, "logger"):
            raise InputError(
                f"{key} has no bearing on a test. Change only {', '.join(_CHANGEABLE)}."
            )
    known = composer.migrated(run.config)
    stored = known | {"env": final_task(known, trust).settings()}
    for key, reason in provenance.among(_NOT_IN_A_TEST, overrides).items():
        warn(f"{key} has no effect here: {reason}.")
    build_part("backend", stored["backend"], trust)
    return composer.amended(stored, overrides)


def _inputs_of_test(run: StoredRun, config: Data) -> versions.Digests:
    """Digest a test's inputs, such as a map, a dataset or a noise model that its run lacked."""
    task, backend = (build_part(group, config[group], trust=True) for group in ("env", "backend"))
    prepare_test(task, run)
    resolved = fingerprint(comparable(unversioned({"env": task.settings()})))
    return {"env": resolved, **task.source_digests, **noise_digests(backend)}


def _name_of_test(config: Data, changes: Data, edit: Data) -> str:
    """Name a test by what was typed, and by a digest of all that its result depends on."""
    tested = flatten(comparable({key: config[key] for key in _CHANGEABLE}))
    tested.pop("backend.budget_seconds", None)
    tested |= {"backend.budget": None, **edit}
    words = " ".join(f"{key}={value}" for key, value in changes.items())
    label = re.sub(r"[^\w.]+", "_", words, flags=re.ASCII)[:60] or "again"
    return f"{label}_{hashlib.sha256(to_json(tested).encode()).hexdigest()[:6]}"


def evaluate_with(
    composer: Composer,
    run: StoredRun,
    overrides: list[str],
    trust: bool,
    reuse: bool = False,
    before: Callable[[Composer, Data, StoredRun, bool], None] | None = None,
) -> tuple[Path, Data]:
    """Test a stored run under some overrides, and save the result.

    Args:
        composer: Finds the options that the overrides choose.
        run: The run. Its policy is moved to the test's backend.
        overrides: Changes to the backend, the env, the evaluation, the seed or the logger.
        trust: Whether the run may load code from outside qexp.
        reuse: Whether a saved result of the same test, with unchanged inputs, will do.
        before: Is called with the test's config before a test begins.

    Returns:
        The result's file, and its content.

    Raises:
        InputError: If the overrides do not suit a test of this run.
        Stopped: If a device's budget ran out.
    """
    config = config_of_test(composer, run, overrides, trust)
    # A larger budget is the same evaluation, which must find the jobs that it has paid for.
    changes = {key: value for key, value in typed.values(overrides).items() if not may_change(key)}
    changes = masked_overrides(changes)
    # An edited policy's results must not pass for, or replace, those of the trained one.
    edit = {"edit": digest} if (digest := edit_of(RunFolder(run.path))) else {}
    folder, name = RunFolder(run.path).evaluations, _name_of_test(config, changes, edit)
    path = folder / f"{name}.json"
    with contextlib.suppress(OSError):
        rename_evaluation(path, changes, digest)
    inputs = {"inputs": _inputs_of_test(run, config)} if reuse else {}
    if reuse and path.exists():
        stored = read_document(path, Evaluation)
        if not versions.changes(stored.get("inputs", {}), inputs["inputs"]):
            return path, stored
    if before:
        before(composer, config, run, trust)
    make_folder(folder, "a writable copy of the run, RUN")
    try:
        with composer.catalogue.advising():
            result = {"overrides": changes, **edit, **inputs, **retest(run, config, folder / name)}
    except Stopped as error:
        raise Stopped(f"{error} Repeat the command with {error.resume_with}") from None
    write_document(path, result)
    summary = {key: result[key] for key in ("overrides", *edit, "test", "solved", "cost")}
    join_log(config, run.path, trust, {"evaluations": {name.replace(".", "_"): summary}}, [])
    return path, json.loads(to_json({"format": FORMAT, **result}))
