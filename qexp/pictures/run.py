"""The pictures that every run leaves in its folder."""

import io
import itertools
from collections.abc import Callable
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.canvas import MOST_MARKERS, canvas, colour
from qexp.core.cost import Meter
from qexp.core.results import CURVES, FinishedResult
from qexp.envs.task import Task
from qexp.pictures.grid import draw_grid, play_route
from qexp.policies.base import Policy
from qexp.policies.protocols import Drawable, DrawnInEveryRun


def plan_pictures(
    task: Task, policy: Policy, rows: list[Data], meter: Meter
) -> Callable[[FinishedResult, Path], None]:
    """Prepare the learning curve and, where they apply, the pictures of the policy and its map.

    Args:
        task: The env that the policy was tested on.
        policy: The trained policy.
        rows: The run's metrics.
        meter: It counts the episode on a map, which is played now so that the result includes it.

    Returns:
        A function that draws the pictures of a result into a folder.
    """
    route = play_route(task, policy, meter) if task.map_rows else None

    def draw(result: FinishedResult, folder: Path) -> None:
        _draw_curve(folder / "learning_curve.png", result, rows)
        if isinstance(policy, DrawnInEveryRun) and isinstance(policy, Drawable):
            policy.draw(folder)
        if route:
            draw_grid(folder / "policy_map.png", task, policy, route)

    return draw


def curve_picture(result: FinishedResult, rows: list[Data]) -> bytes:
    """Return the learning curve as the bytes of a PNG, for a notebook."""
    _draw_curve(png := io.BytesIO(), result, rows)
    return png.getvalue()


def _draw_curve(path: Path | io.BytesIO, result: FinishedResult, rows: list[Data]) -> None:
    with canvas(path, 7, 4) as figure:
        axes = figure.subplots()
        iterations = [row["iteration"] for row in rows]
        line = "o-" if len(rows) <= MOST_MARKERS else "-"
        # With exact fitness the two lines coincide, so the one behind is wider.
        for index, key, name, width in (
            (1, "train/mean", "training", 3.5),
            (0, "validation/mean", f"validation, {CURVES[result.curve]}", 1.3),
        ):
            values = [row[key] for row in rows]
            axes.plot(
                iterations, values, line, color=colour(index), lw=width, ms=width + 4, label=name
            )
        test = result.test
        margin = [[abs(end - test.mean)] for end in test.ci95] if test.ci95 else 0
        axes.errorbar(
            iterations[-1],
            test.mean,
            margin,
            fmt="D",
            color="black",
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
        axes.set(
            title=f"{result.policy} on {result.env}, seed {result.seed}",
            xlabel="iteration",
            ylabel="return",
        )
        axes.locator_params("x", integer=True, min_n_ticks=1)
        figure.legend(loc="outside lower center", ncols=4)
