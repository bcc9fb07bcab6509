"""Drawing test scores against the setting, the size of the policy, or a varied key."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qexp.core.arrays import Data
from qexp.core.canvas import COLOURS, colour
from qexp.core.results import Score
from qexp.reports.figures import (
    LINE,
    MOST_ENTRIES,
    PAGE,
    finish,
    fitted,
    style,
    tidy_counts,
    told_apart,
    wrapped,
)
from qexp.reports.groups import Group
from qexp.reports.plain import plain_key, plain_value
from qexp.reports.series import Curves, Value
from qexp.reports.statistics import interquartile_mean, iqm_interval, mean_interval

_PANELS_ACROSS = 3


class Panel(NamedTuple):
    """The settings of one env that a figure shows, by their names."""

    title: str
    groups: dict[str, Group]
    #: How many settings the env has in all.
    of: int


def scores(figure: Figure, panels: list[Panel], order: list[str]) -> None:
    """Draw every run as a dot, and each setting's IQM with its interval, with a panel per env."""
    columns = 2 if len(panels) == 4 else min(len(panels), _PANELS_ACROSS)
    lines = [panels[first : first + columns] for first in range(0, len(panels), columns)]
    shown = [[n for n in dict.fromkeys(order) if any(n in p.groups for p in own)] for own in lines]
    names = list(map(told_apart, shown))
    ticks = [fitted(own, 26 if columns == 1 else 40) for _, own in names]
    heights = [len(own) * (0.5 + max(each.count("\n") + 1 for each in own)) for own in ticks]
    figure.set_figheight(0.2 + sum(0.55 + 0.9 * LINE * height for height in heights))
    figure.set_figwidth(figure.get_figwidth() if columns == 1 else PAGE)
    grid = figure.subplots(len(lines), columns, squeeze=False, sharey="row", height_ratios=heights)
    for row, own, settings, labels, (common, _) in zip(
        grid, lines, shown, ticks, names, strict=True
    ):
        for axes, panel in zip(row, own, strict=False):
            _dots(axes, panel, settings)
            part = (
                f"({len(panel.groups)} best of {panel.of})" if panel.of > len(panel.groups) else ""
            )
            title = wrapped(" ".join(filter(None, [panel.title, common, part])), 28)
            axes.set(title=title, xlabel="test return")
        for axes in row[len(own) :]:
            axes.set_visible(False)
        row[0].set_yticks(range(len(labels)), labels, fontsize=6.5)
        row[0].set_ylim(len(labels) - 0.5, -0.5)


def _dots(axes: Axes, panel: Panel, settings: list[str]) -> None:
    """Draw one panel, in which `settings` names the rows."""
    for name, group in panel.groups.items():
        place = settings.index(name)
        offsets = np.linspace(-0.2, 0.2, len(group.scores) + 2)[1:-1]
        axes.plot(group.scores, place + offsets, ".", color=colour(0), alpha=0.45, mew=0, ms=5)
        if (bounds := iqm_interval([group.scores]))[0] is not None:
            axes.plot(bounds, [place, place], color="black")
        axes.plot(interquartile_mean(group.scores), place, "|", color="black", ms=8, mew=1.5)
    thresholds = {group.reward_threshold for group in panel.groups.values()}
    if len(thresholds) == 1 and (threshold := thresholds.pop()) is not None:
        axes.axvline(threshold, color=colour(5), linewidth=0.7, linestyle=":")
    axes.grid(axis="y", color="0.93", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))


def return_against_size(figure: Figure, panel: Panel) -> None:
    """Draw each run's score against its number of rules, leaves or weights."""
    axes, entries = figure.subplots(), dict[str, object]()
    units = dict.fromkeys(group.results[0].size_unit for group in panel.groups.values())
    for index, (name, group) in enumerate(panel.groups.items()):
        sizes, marker = [result.size for result in group.results], "os"[index // len(COLOURS)]
        (entries[name],) = axes.plot(sizes, group.scores, marker, color=colour(index), alpha=0.6)
    smallest, largest = axes.dataLim.intervalx
    axes.set_xscale("log" if largest > 20 * smallest > 0 else "linear")
    tidy_counts(axes)
    if axes.get_xscale() == "linear":
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.set(xlabel=f"number of {' or '.join(units)}", ylabel="test return")
    finish(axes, panel.title, entries, panel.of)


def _with_interval(tests: list[Score]) -> tuple[float, ...]:
    """Return the mean score and its 95% interval, over the runs or over one run's episodes."""
    if len(tests) == 1 and tests[0].exact is None and tests[0].ci95:
        return tests[0].mean, *tests[0].ci95
    lowest, highest = math.inf, -math.inf
    for test in tests:
        low, high = test.bounds or (-math.inf, math.inf)
        lowest = min(lowest, low)
        highest = max(highest, high if test.optimum is None else test.optimum)
    values = [test.value for test in tests]
    return float(np.mean(values)), *mean_interval(values, lowest, highest)


def return_against(figure: Figure, title: str, key: str, curves: Curves) -> None:
    """Draw mean scores with their intervals against the values of `key`."""
    axes, entries = figure.subplots(), dict[str, object]()
    shown = dict(itertools.islice(curves.items(), MOST_ENTRIES))
    values = list(dict.fromkeys(value for curve in shown.values() for value in curve))
    numeric = not any(isinstance(value, str) for value in values)
    values.sort(key=lambda value: value if numeric else (value not in ("none", "null"), str(value)))
    for index, (label, curve) in enumerate(shown.items()):
        own = [value for value in values if value in curve]
        offset = 0.5 * ((index + 0.5) / len(shown) - 0.5)
        x = own if numeric else [values.index(value) + offset for value in own]
        mean, low, high = np.array([_with_interval(curve[value]) for value in own]).T
        line: Data = style(index) | ({} if numeric else {"linestyle": "none"})
        bars = abs(np.array([low, high]) - mean)
        entries[label] = axes.errorbar(x, mean, bars, marker="o", elinewidth=0.7, capsize=2, **line)
    if numeric:
        _number_ticks(axes, values)
    else:
        _name_ticks(axes, [_plain_tick(key, str(value)) for value in values])
    axes.set(xlabel=wrapped(plain_key(key.removesuffix(".name")), 40), ylabel="test return")
    finish(axes, title, entries, len(curves))


def _plain_tick(key: str, value: str) -> str:
    switches = {"true": "yes", "false": "no", "null": "none"}
    return switches.get(value) or plain_value(key.removesuffix(".name"), value)


def _name_ticks(axes: Axes, values: list[str]) -> None:
    """Label the x axis with names, which are rotated and thinned out if they are crowded."""
    names = fitted(values, 20)
    lines = [name.split("\n") for name in names]
    crowded = len(names) * max(map(len, itertools.chain(*lines))) > 44
    step = math.ceil(len(names) * max(map(len, lines)) / 16)
    axes.set_xticks(range(0, len(names), step), names[::step], rotation=90 if crowded else 0)
    axes.set_xlim(-0.5, len(names) - 0.5)


def _number_ticks(axes: Axes, values: list[Value]) -> None:
    """Put ticks at the values that were tried, except where a label would touch the last."""
    numbers = np.array(values, float)
    smallest = abs(numbers[numbers != 0]).min()
    if numbers[-1] > 10 * smallest:
        linear = {"linthresh": smallest, "linscale": 0.5} if numbers[0] <= 0 else {}
        axes.set_xscale("symlog" if linear else "log", **linear)
        axes.minorticks_off()
    places = axes.xaxis.get_transform().transform(numbers)
    ticks, free = {}, -np.inf
    for number, place in zip(numbers, 34 * (places - places[0]) / np.ptp(places), strict=True):
        text = f"{number:.4g}"
        if place - len(text) / 2 >= free:
            ticks[number], free = text, place + len(text) / 2 + 1
    axes.set_xticks(list(ticks), list(ticks.values()))
