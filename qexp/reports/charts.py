"""The report's pictures, as PNG bytes."""

import io
import itertools
import textwrap
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from qexp.core.arrays import Data
from qexp.core.canvas import COLOURS, canvas, colour
from qexp.reports.collect import Group
from qexp.reports.series import Curves
from qexp.reports.tables import mean_interval
from qexp.runs.folder import score_of

AXES = ("iteration", "env_steps", "updates", "seconds")
_POINTS = 300


def _chart(draw: Callable[[Axes], None], entries: int) -> bytes:
    buffer = io.BytesIO()
    with canvas(buffer, 6.4, 3.8 + 0.2 * min(entries, 24)) as figure:
        axes = figure.subplots()
        draw(axes)
        if axes.get_xscale() == "log":
            # The usual labels are written as mathematics, which the canvas turns off.
            axes.xaxis.set_major_formatter("{x:,.10g}")
            axes.xaxis.set_minor_formatter("")
        handles, labels = axes.get_legend_handles_labels()
        labels = [textwrap.shorten(label, 90, placeholder=" ...") for label in labels]
        figure.legend(handles[:24], labels[:24], loc="outside lower left", fontsize=8)
    return buffer.getvalue()


def _style(index: int, label: str) -> Data:
    dashes = ("-", "--", "-.")[index // len(COLOURS) % 3]
    return {"color": colour(index), "linestyle": dashes, "label": label}


def learning_curves(groups: list[Group], axis: str) -> bytes:
    def draw(axes: Axes) -> None:
        ends, medians = [], []
        for index, group in enumerate(groups):
            runs = [record.metrics for record in group.finished if record.metrics]
            end = max((rows[-1][axis] for rows in runs), default=0)
            if not end:
                continue
            ends.append(end)
            x = np.unique([*np.linspace(0, end, _POINTS), *np.geomspace(end / 1e4, end, _POINTS)])
            # Each value holds until the next, and a run that stopped early keeps its last.
            curves = [
                np.array([row["validation/mean"] for row in rows])[
                    (np.searchsorted([row[axis] for row in rows], x, "right") - 1).clip(0)
                ]
                for rows in runs
            ]
            low, middle, high = np.quantile(curves, [0.25, 0.5, 0.75], axis=0)
            medians += [middle.min(), high.max()]
            axes.plot(x, middle, **_style(index, group.label))
            axes.fill_between(x, low, high, color=colour(index), alpha=0.15, linewidth=0)
            stages = defaultdict(list)
            for before, row in itertools.chain(*map(itertools.pairwise, runs)):
                if row["stage"] != before["stage"]:
                    stages[row["stage"]].append(before[axis])
            begins = [np.median(places) for places in stages.values()]
            axes.plot(
                begins,
                np.interp(begins, x, middle),
                "D",
                color=colour(index),
                markersize=5,
                markeredgecolor="black",
            )
        if ends and np.ptp(medians):
            # A few very poor seeds would stretch the bands until the curves could not be read.
            axes.set_ylim(
                min(medians) - 0.1 * np.ptp(medians), max(medians) + 0.05 * np.ptp(medians)
            )
        if ends and max(ends) > 5 * min(ends):
            axes.set(xscale="log", xlim=(min(ends) / 30, max(ends) * 1.2))
        axes.set(xlabel=axis.replace("_", " "), ylabel="validation return")

    return _chart(draw, len(groups))


def return_against_size(groups: list[Group]) -> bytes:
    def draw(axes: Axes) -> None:
        for index, group in enumerate(groups):
            results = [record.result for record in group.finished]
            sizes, scores = [r["size"] for r in results], [score_of(r["test"]) for r in results]
            label = f"{group.label} ({results[0].get('size_unit', 'size')})"
            marker = "osv"[index // len(COLOURS) % 3]
            axes.scatter(sizes, scores, color=colour(index), marker=marker, alpha=0.6, label=label)
        smallest, largest = axes.dataLim.intervalx
        if largest > 20 * smallest > 0:
            axes.set_xscale("log")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(xlabel="policy size", ylabel="test return")

    return _chart(draw, len(groups))


def return_against(key: str, curves: Curves) -> bytes:
    def draw(axes: Axes) -> None:
        for index, (label, curve) in enumerate(curves.items()):
            x = sorted(curve)
            axes.plot(x, [np.mean(curve[value]) for value in x], marker="o", **_style(index, label))
            low, high = zip(*(mean_interval(curve[value]) for value in x), strict=True)
            axes.fill_between(x, low, high, color=colour(index), alpha=0.15, linewidth=0)
        values = sorted({value for curve in curves.values() for value in curve})
        smallest = min(abs(value) for value in values if value)
        if values[-1] > 20 * smallest:
            axes.set_xscale("symlog", linthresh=smallest, linscale=0.5)
            axes.minorticks_off()
        axes.set_xticks(values, [f"{value:g}" for value in values])
        axes.set(xlabel=key, ylabel="test return (mean and 95% interval over runs)")

    return _chart(draw, len(curves))
