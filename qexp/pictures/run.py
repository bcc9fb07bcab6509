"""The pictures that every run leaves in its folder."""

import io
import itertools
from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator

from qexp.core.arrays import Data
from qexp.core.canvas import MOST_MARKERS, canvas, colour
from qexp.core.results import CURVES, FinishedResult
from qexp.envs.task import Task
from qexp.pictures.grid import Route, draw_grid
from qexp.policies.base import Policy
from qexp.policies.protocols import Drawable, DrawnInEveryRun


def draw_run(
    folder: Path,
    result: FinishedResult,
    rows: list[Data],
    task: Task,
    policy: Policy,
    route: Route | None,
) -> None:
    """Draw the learning curve and, where they apply, the policy and its `route` on the map."""
    _draw_curve(folder / "learning_curve.png", result, rows)
    if isinstance(policy, DrawnInEveryRun) and isinstance(policy, Drawable):
        policy.draw(folder)
    if route:
        draw_grid(folder / "policy_map.png", task, policy, route)


def curve_picture(result: FinishedResult, rows: list[Data]) -> bytes:
    """Return the learning curve as the bytes of a PNG, for a notebook."""
    _draw_curve(png := io.BytesIO(), result, rows)
    return png.getvalue()


def _draw_curve(path: Path | io.BytesIO, result: FinishedResult, rows: list[Data]) -> None:
    with canvas(path, 7, 4) as figure:
        axes = figure.subplots()
        iterations = [row["iteration"] for row in rows]
        marker = "o" if len(rows) <= MOST_MARKERS else ""
        # With exact fitness the two lines coincide, so the one behind is wider.
        validation = f"validation, {CURVES[result.curve]}"
        for index, key, name, width in (
            (1, "train/mean", "training", 3.5),
            (0, "validation/mean", validation, 1.3),
        ):
            values = [row[key] for row in rows]
            (line,) = axes.plot(iterations, values, color=colour(index), lw=width, label=name)
            line.set(marker=marker, markersize=width + 4)
        test = result.test
        margin = abs(np.subtract(test.ci95 or [test.mean] * 2, test.mean))[:, None]
        axes.errorbar(
            iterations[-1],
            test.mean,
            margin,
            fmt="D",
            color="black",
            capsize=3,
            label="test, 95% interval",
        )
        if test.reward_threshold is not None:
            axes.axhline(
                test.reward_threshold,
                color=colour(2),
                linestyle="--",
                linewidth=1,
                label="reward threshold",
            )
        for before, row in itertools.pairwise(rows):
            if row["stage"] != before["stage"]:
                axes.axvline(before["iteration"], color="grey", linestyle=":")
                axes.text(
                    before["iteration"],
                    0.02,
                    f" stage {row['stage'] + 1}",
                    color="grey",
                    rotation=90,
                    fontsize=8,
                    transform=axes.get_xaxis_transform(),
                )
        title = f"{result.policy} on {result.env}, seed {result.seed}"
        axes.set(title=title, xlabel="iteration", ylabel="return")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        figure.legend(loc="outside lower center", ncols=4)
