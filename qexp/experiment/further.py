"""Training a finished run further, while keeping the result that it had."""

import shutil
from collections.abc import Callable
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.files import writing
from qexp.core.outputs import RECORD, is_own
from qexp.core.shell import command_line
from qexp.experiment.loop import TrainingLoop
from qexp.runs.folder import RunFolder

# What was made from the earlier policy, and so goes with it.
_DERIVED = ("explanation*.txt", "rules_qexp*.txt", "*.png", "*.gif", "policy*")
# In a folder that has no record of what qexp wrote, these are told by their names.
_NAMES = (
    *("explanation.txt", "learning_curve.png", "policy_map.png", "circuit.png", "tree.png"),
    *("episode.gif", "policy.py", "policy.qasm", "policy.qpy", "policy.bqm.json"),
)
_COUNTS = (
    "env_steps",
    "curve_steps",
    "updates",
    "circuits",
    "shots",
    "anneal_reads",
    "oracle_calls",
)


def _derived(folder: RunFolder) -> set[Path]:
    found = {path for pattern in _DERIVED for path in folder.path.glob(pattern)}
    recorded = (folder.path / RECORD).exists()
    own = {path for path in found if (is_own(path) if recorded else path.name in _NAMES)}
    return own | {path for path in (folder.rules, folder.evaluations) if path.exists()}


def reopen(fit: TrainingLoop, folder: RunFolder, mark_unfinished: Callable[[Data], object]) -> bool:
    """`fit` is restored, with its new limits. Returns whether they leave anything to do."""
    result, parts = folder.read_result(), fit.parts
    if not folder.checkpoint.exists():
        raise InputError(
            f"{folder.checkpoint} is missing, so training cannot go on from it. "
            f"Start a new run from this policy with: qexp init={command_line(folder.path)}"
        )
    cost = {key: result["cost"].get(key, 0) for key in _COUNTS}
    cost["curve_steps"] += result["test"]["steps"]
    fit.curve.tested += result["test"]["steps"]
    vars(parts.cost).update(cost)
    if fit.stopped_by == "early_stop":
        parts.keep_going()
    if fit.stopped_by == "iterations" and parts.optimizer.iterations == fit.iteration:
        return False
    if cause := fit.stopped_by:
        fixes = {
            "iterations": f"it has done {fit.iteration}. Give optimizer.iterations a larger number",
            "early_stop": "its optimizer says that it is done. Start a new run with init",
        }
        fix = fixes.get(cause, f"its budget is spent. Give {cause} a larger number")
        raise InputError(f"{folder.path} cannot train further, since {fix}.")
    kept = folder.earlier / f"iteration_{fit.iteration}"
    with writing(kept):
        kept.mkdir(parents=True, exist_ok=True)
        for file in (folder.config, folder.metrics, folder.policy, folder.result):
            shutil.copyfile(file, kept / file.name)
        if (folder.path / RECORD).exists():
            shutil.copyfile(folder.path / RECORD, kept / RECORD)
        for path in _derived(folder):
            path.replace(kept / path.name)
    summary = {key: result[key] for key in ("iterations", "solved", "test", "cost")}
    earlier = {"folder": str(kept.relative_to(folder.path)), **summary}
    mark_unfinished({"earlier": [*result.get("earlier", []), earlier]})
    return True
