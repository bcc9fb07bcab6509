"""What a finished study leaves: its winner, a fair check of it, and pictures."""

import hashlib
import statistics
import warnings
from dataclasses import dataclass
from pathlib import Path

import filelock
from optuna.importance import get_param_importances
from optuna.trial import FrozenTrial, TrialState

from qexp.config.composer import WHOLE
from qexp.config.overrides import values
from qexp.core.arrays import Data
from qexp.core.documents import FORMAT, to_json
from qexp.core.errors import QexpError
from qexp.core.files import to_yaml
from qexp.core.nested import flatten
from qexp.core.outputs import output_path, publish, publish_drawn
from qexp.core.results import Score
from qexp.core.secrets import masked_overrides
from qexp.experiment.parts import build_part
from qexp.sweeps.study import FIRST_FRESH_SEED, Study
from qexp.tracking.base import PRUNED, StudyRecord


@dataclass(frozen=True)
class Outcome:
    """A study's winner, and its scores on fresh seeds."""

    best: FrozenTrial
    #: The trials that no other beats on every objective, the best on the first one first.
    front: list[FrozenTrial]
    #: For "tuned" and "defaults": each measure's value on each fresh seed.
    fresh: dict[str, dict[str, list[float]]]
    #: Each searched key's share in the first objective. Empty if too few trials differ to tell.
    importances: dict[str, float]


def conclude(study: Study) -> Outcome:
    """Pick the winner, check it on fresh seeds, and write and log the study's files."""
    trials = study.counted()
    if not any(trial.state == TrialState.COMPLETE for trial in trials):
        reason = trials[-1].user_attrs.get("reason", "it was pruned")
        raise QexpError(f"None of the {len(trials)} trials succeeded. The last one: {reason}")
    distinct = {tuple(trial.values): trial for trial in reversed(study.optuna.best_trials)}
    front = sorted(distinct.values(), key=study.spec.loss)
    best = front[0]
    # Machines that share a folder finish together. One does the work and the others find it done.
    with filelock.FileLock(study.identity.folder / ".conclusion.lock"):
        files = _write_best(study, [*study.spec.base, *best.user_attrs["overrides"]])
        fresh = {
            "tuned": _on_fresh_seeds(study, f"trial_{best.number}", best.user_attrs["overrides"]),
            "defaults": _on_fresh_seeds(study, "defaults", []),
        }
        points = [{"trial": t.number, "values": t.values, "params": t.params} for t in front]
        importances = _importances(study)
        summary = {
            "format": FORMAT,
            "front": points,
            "fresh_seeds": fresh,
            "importance": importances,
        }
        files += publish(study.identity.folder, {"summary.json": to_json(summary, indent=1) + "\n"})
        from qexp.pictures.study import draw_study

        objectives, outcome = list(study.spec.objective), Outcome(best, front, fresh, importances)
        files += publish_drawn(
            study.identity.folder,
            lambda drafts: draw_study(drafts, study.optuna, objectives, importances),
        )
        logger = build_part("logger", study.base["logger"], trust=True)
        logger.log_study(_record(study, outcome, files))
    return outcome


def _importances(study: Study) -> dict[str, float]:
    if len(set(map(study.spec.loss, study.trials(TrialState.COMPLETE)))) <= 2:
        return {}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return get_param_importances(study.optuna, target=study.spec.loss)


def _record(study: Study, outcome: Outcome, files: list[Path]) -> StudyRecord:
    objectives, trials = list(study.spec.objective), study.counted()

    def facts(trial: FrozenTrial) -> Data:
        scores = dict(zip(objectives, trial.values or (), strict=False))
        setting = masked_overrides(values(trial.user_attrs.get("overrides", [])))
        return {"trial": trial.number, "objective": scores, "parameters": setting}

    rows, best_so_far, complete = [], {}, []
    for trial in trials:
        row = facts(trial) | {"state": trial.state.name.lower()}
        if trial.state == TrialState.COMPLETE:
            complete.append(trial)
            best_so_far = {objectives[0]: min(complete, key=study.spec.loss).values[0]}
        else:
            # A pruned trial's value is from part of its runs.
            row |= {"objective": {}, "reason": trial.user_attrs.get("reason", PRUNED)}
        rows.append(row | {"best_so_far": best_so_far})
    means = {
        name: {key: statistics.fmean(found) for key, found in measures.items() if found}
        for name, measures in outcome.fresh.items()
    }
    summary = {"best": facts(outcome.best), "fresh_seeds": means, "importance": outcome.importances}
    digest = hashlib.sha256(
        f"{study.identity.name} {trials[0].datetime_start}".encode()
    ).hexdigest()[:12]
    own_keys = {key: value for key, value in study.spec.public().items() if key != "base"}
    config = study.base | {"sweep": own_keys}
    return StudyRecord(
        study.identity.name, digest, study.identity.folder, config, rows, summary, files
    )


def _write_best(study: Study, overrides: list[str]) -> list[Path]:
    """Write a root config with every value spelt out, so that later defaults cannot change it."""
    config = study.composer.config(overrides)
    name = output_path(study.identity.folder / "best.yaml").stem
    command = f"qexp --config-dir . --config-name {name}"
    heading = f"# The winner of {study.identity.name}. Run it with: {command}\n"
    if study.composer.config_dir:
        heading += "# For parts of your own, put the folder of their Python files on PYTHONPATH.\n"
    content = {"defaults": WHOLE, **config}
    return publish(study.identity.folder, {"best.yaml": heading + to_yaml(content)})


def _on_fresh_seeds(study: Study, name: str, overrides: list[str]) -> dict[str, list[float]]:
    config = study.composer.config([*study.spec.base, *overrides], shown=[])
    seeds = range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + study.spec.confirm_seeds)
    results = [
        study.run(config, study.identity.folder / "fresh" / name, seed, name) for seed in seeds
    ]
    measures = {key: [flatten(result)[key] for result in results] for key in study.spec.objective}
    return measures | {"test": [Score(**result["test"]).value for result in results]}
