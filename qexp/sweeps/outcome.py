"""What a finished study leaves: its winner, a fair check of it, and pictures."""

from dataclasses import dataclass

import filelock
from optuna.trial import FrozenTrial, TrialState

from qexp.config.composer import WHOLE
from qexp.core.documents import FORMAT, to_json
from qexp.core.errors import QexpError
from qexp.core.files import to_yaml
from qexp.core.nested import flatten
from qexp.core.outputs import output_path, publish, publish_drawn
from qexp.runs.folder import score_of
from qexp.sweeps.study import FIRST_FRESH_SEED, Study


@dataclass(frozen=True)
class Outcome:
    """A study's winner, and its scores on fresh seeds."""

    best: FrozenTrial
    #: The trials that no other beats on every objective, the best on the first one first.
    front: list[FrozenTrial]
    #: For "tuned" and "defaults": each measure's value on each fresh seed.
    fresh: dict[str, dict[str, list[float]]]


def conclude(study: Study) -> Outcome:
    trials = study.counted()
    if not any(trial.state == TrialState.COMPLETE for trial in trials):
        reason = trials[-1].user_attrs.get("reason", "it was pruned")
        raise QexpError(f"None of the {len(trials)} trials succeeded. The last one: {reason}")
    sign = 1 if next(iter(study.spec.objective.values())) == "minimize" else -1
    distinct = {tuple(trial.values): trial for trial in reversed(study.optuna.best_trials)}
    front = sorted(distinct.values(), key=lambda trial: sign * trial.values[0])
    best = front[0]
    # Machines that share a folder finish together. One does the work and the others find it done.
    with filelock.FileLock(study.folder / ".conclusion.lock"):
        _write_best(study, [*study.spec.base, *best.user_attrs["overrides"]])
        fresh = {
            "tuned": _on_fresh_seeds(study, f"trial_{best.number}", best.user_attrs["overrides"]),
            "defaults": _on_fresh_seeds(study, "defaults", []),
        }
        points = [{"trial": t.number, "values": t.values, "params": t.params} for t in front]
        summary = {"format": FORMAT, "front": points, "fresh_seeds": fresh}
        publish(study.folder, {"summary.json": to_json(summary, indent=1) + "\n"})
        from qexp.pictures.study import draw_study

        objectives = list(study.spec.objective)
        publish_drawn(study.folder, lambda drafts: draw_study(drafts, study.optuna, objectives))
    return Outcome(best, front, fresh)


def _write_best(study: Study, overrides: list[str]) -> None:
    """A root config with every value spelt out, so that later defaults cannot change it."""
    config = study.composer.config(overrides)
    name = output_path(study.folder / "best.yaml").stem
    heading = f"# The winner of {study.name}. Run it with: qexp --config-dir . --config-name {name}"
    heading += "\n"
    if study.composer.config_dir:
        heading += "# For parts of your own, put the folder of their Python files on PYTHONPATH.\n"
    content = {"defaults": WHOLE, **config}
    publish(study.folder, {"best.yaml": heading + to_yaml(content)})


def _on_fresh_seeds(study: Study, name: str, overrides: list[str]) -> dict[str, list[float]]:
    config = study.composer.config([*study.spec.base, *overrides])
    seeds = range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + study.spec.confirm_seeds)
    results = [study.run(config, study.folder / "fresh" / name, seed, name) for seed in seeds]
    measures = {key: [flatten(result)[key] for result in results] for key in study.spec.objective}
    return measures | {"test": [score_of(result["test"]) for result in results]}
