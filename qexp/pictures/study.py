"""Drawing a study's history, its parameters' importance, and its Pareto front."""

from pathlib import Path

import numpy as np
from optuna import Study
from optuna.trial import TrialState

from qexp.core.canvas import canvas, colour


def draw_study(
    folder: Path, study: Study, objectives: list[str], importances: dict[str, float]
) -> None:
    """Write history.png, importance.png and, for several objectives, pareto.png."""
    _draw_history(folder / "history.png", study, objectives[0])
    _draw_importance(folder / "importance.png", importances, objectives[0])
    if len(objectives) > 1:
        _draw_front(folder / "pareto.png", study, objectives)


def _draw_history(path: Path, study: Study, objective: str) -> None:
    complete = study.get_trials(False, [TrialState.COMPLETE])
    numbers, values = np.array([(trial.number, trial.values[0]) for trial in complete]).T
    better = np.maximum if study.directions[0].name == "MAXIMIZE" else np.minimum
    with canvas(path, 7, 4) as figure:
        axes = figure.subplots()
        axes.plot(numbers, values, "o", label="complete")
        axes.step(numbers, better.accumulate(values), where="post", label="best so far")
        for state, marker, name in (
            (TrialState.PRUNED, "|", "pruned"),
            (TrialState.FAIL, "x", "failed or lost"),
        ):
            if others := [trial.number for trial in study.get_trials(False, [state])]:
                axes.plot(
                    others,
                    [0.02] * len(others),
                    marker,
                    color="grey",
                    label=name,
                    transform=axes.get_xaxis_transform(),
                )
        axes.set(title=study.study_name, xlabel="trial", ylabel=objective)
        axes.locator_params("x", integer=True)
        figure.legend(loc="outside lower center", ncols=4)


def _draw_importance(path: Path, shares: dict[str, float], objective: str) -> None:
    with canvas(path, 7, 1.5 + 0.4 * max(2, len(shares))) as figure:
        axes = figure.subplots()
        axes.bar_label(axes.barh(list(shares), list(shares.values())), fmt=" %.2f")
        axes.invert_yaxis()
        axes.set(title=f"Importance for {objective}", xlabel="share", xlim=(0, 1.1))
        if not shares:
            axes.set_axis_off()
            figure.text(0.5, 0.5, "Too few trials differ to tell.", ha="center")


def _draw_front(path: Path, study: Study, objectives: list[str]) -> None:
    complete = study.get_trials(False, [TrialState.COMPLETE])
    with canvas(path, 6, 4) as figure:
        axes = figure.subplots()
        for trials, style, shade, name in (
            (complete, "o", "lightgrey", "trials"),
            (study.best_trials, "o-", colour(0), "Pareto front"),
        ):
            x, y = np.transpose(sorted((trial.values[1], trial.values[0]) for trial in trials))
            axes.plot(x, y, style, color=shade, label=name)
        # Of the trials that share a point, the earliest is named.
        named = {tuple(trial.values): trial.number for trial in reversed(study.best_trials)}
        for (y, x, *_), number in named.items():
            axes.annotate(f"#{number}", (x, y), (4, -11), textcoords="offset points", size=8)
        if all(trial.values[1] % 1 == 0 for trial in complete):
            axes.locator_params("x", integer=True, min_n_ticks=1)
        axes.set(title=study.study_name, xlabel=objectives[1], ylabel=objectives[0])
        figure.legend(loc="outside lower center", ncols=2)
