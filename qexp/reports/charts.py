"""What the report's figures show."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qexp.core.arrays import Array, Data
from qexp.core.canvas import COLOURS, colour
from qexp.reports import figures
from qexp.reports.figures import LINE, MOST_ENTRIES, finish, style, tidy_counts, wrapped
from qexp.reports.groups import Group
from qexp.reports.series import Curves, Value
from qexp.reports.statistics import interquartile_mean, iqm_interval, mean_interval
from qexp.runs.folder import score_of

AXES = ("iteration", "env_steps", "updates", "seconds")
_POINTS = 150
#: With more runs than this in a figure, their own lines would hide the rest.
_MOST_LINES = 200


def best_of(groups: list[Group]) -> list[Group]:
    kept = sorted(groups, key=lambda group: -group.scores.mean())[:MOST_ENTRIES]
    return [group for group in groups if group in kept]


def runs_along(group: Group, axis: str) -> list[dict[str, Array]]:
    return [record.curve for record in group.finished if record.curve and record.curve[axis][-1]]


def shared_curve(runs: list[dict[str, Array]], axis: str) -> tuple[Array, Array]:
    """Points where every run has data, and the quartiles there. A value holds until the next."""
    start, end = max(run[axis][0] for run in runs), min(run[axis][-1] for run in runs)
    places = np.r_[np.linspace(start, end, _POINTS), np.geomspace(end / 1e4, end, _POINTS)]
    x = np.unique(places[(places >= start) & (places <= end)])
    held = [run["validation/mean"][np.searchsorted(run[axis], x, "right") - 1] for run in runs]
    return x, np.quantile(held, [0.25, 0.5, 0.75], axis=0) if len(x) else np.empty((3, 0))


def learning_curves(figure: Figure, groups: list[Group], axis: str) -> None:
    axes, entries = figure.subplots(), dict[str, object]()
    drawn = {index: runs_along(group, axis) for index, group in enumerate(best_of(groups))}
    few, ends, levels = sum(map(len, drawn.values())) <= _MOST_LINES, [], []
    for (index, runs), group in zip(drawn.items(), best_of(groups), strict=True):
        if not runs:
            continue
        x, (low, middle, high) = shared_curve(runs, axis)
        (entries[group.label],) = axes.plot(x, middle, marker="o" * (len(x) == 1), **style(index))
        axes.fill_between(x, low, high, color=colour(index), alpha=0.15, linewidth=0)
        ends.append(max(run[axis][-1] for run in runs))
        levels += [*middle, *high, np.median([run["validation/mean"][-1] for run in runs])]
        for run in runs if few and (not len(x) or x[-1] < 0.9 * ends[-1]) else ():
            # Past the first run to stop, a median of the rest would flatter or wrong the setting.
            later = slice(max(0, np.searchsorted(run[axis], x[-1] if len(x) else 0) - 1), None)
            own = run[axis][later], run["validation/mean"][later]
            axes.step(*own, where="post", color=colour(index), linewidth=0.4, alpha=0.6)
        _mark_stages(axes, runs, axis, x, middle, colour(index))
    if spread := np.ptp(levels):
        # A few very poor seeds would stretch the bands until the curves could not be read.
        axes.set_ylim(min(levels) - 0.1 * spread, max(levels) + 0.05 * spread)
    if max(ends) > 5 * min(ends):
        first = min(ends) / 30
        first = first if axis == "seconds" else max(1, first)
        axes.set(xscale="log", xlim=(first, max(ends) * 1.2))
    axes.set(xlabel=axis.replace("_", " "), ylabel="validation return")
    tidy_counts(axes)
    finish(axes, groups[0].env, entries, len(groups) if len(groups) > MOST_ENTRIES else 0)


def _mark_stages(
    axes: Axes, runs: list[dict[str, Array]], axis: str, x: Array, middle: Array, shade: str
) -> None:
    stages = defaultdict(list)
    for run in runs:
        for row in np.flatnonzero(np.diff(run["stage"])):
            stages[run["stage"][row + 1]].append(run[axis][row])
    begins = [at for at in map(np.median, stages.values()) if len(x) and x[0] <= at <= x[-1]]
    if begins:
        axes.plot(begins, np.interp(begins, x, middle), "D", color=shade, markeredgecolor="black")


def scores(figure: Figure, envs: Sequence[list[Group]]) -> None:
    """A panel for each env: every run as a dot, and each setting's IQM with its interval."""
    panels = [best_of(groups) for groups in envs]
    names = [figures.told_apart([group.label for group in groups]) for groups in panels]
    labels = [[wrapped(label, 26) for label in own] for _, own in names]
    heights = [len(own) * (0.4 + max(each.count("\n") + 1 for each in own)) for own in labels]
    figure.set_figheight(0.2 + sum(0.55 + 0.9 * LINE * height for height in heights))
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, groups, own, (common, _), whole in zip(
        grid, panels, labels, names, envs, strict=True
    ):
        for place, group in enumerate(groups):
            offsets = np.linspace(-0.2, 0.2, len(group.scores) + 2)[1:-1]
            axes.plot(group.scores, place + offsets, ".", color=colour(0), alpha=0.45, mew=0, ms=5)
            if (bounds := iqm_interval([group.scores]))[0] is not None:
                axes.plot(bounds, [place, place], color="black")
            axes.plot(interquartile_mean(group.scores), place, "|", color="black", ms=8, mew=1.5)
        marks = {group.finished[0].result["test"].get("mark") for group in groups}
        if len(marks) == 1 and None not in marks:
            axes.axvline(marks.pop(), color=colour(5), linewidth=0.7, linestyle=":")
        axes.set_yticks(range(len(groups)), own, fontsize=6.5)
        part = f"({len(groups)} best of {len(whole)})" * (len(whole) > len(groups))
        title = wrapped(" ".join(filter(None, [groups[0].env, common, part])), 28)
        axes.set(title=title, ylim=(len(groups) - 0.5, -0.5))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    grid[-1].set_xlabel("test return")


def return_against_size(figure: Figure, groups: list[Group]) -> None:
    axes, entries = figure.subplots(), dict[str, object]()
    for index, group in enumerate(best_of(groups)):
        results, marker = [record.result for record in group.finished], "os"[index // len(COLOURS)]
        sizes, label = [r["size"] for r in results], f"{group.label} ({results[0]['size_unit']})"
        (entries[label],) = axes.plot(sizes, group.scores, marker, color=colour(index), alpha=0.6)
    smallest, largest = axes.dataLim.intervalx
    axes.set_xscale("log" if largest > 20 * smallest > 0 else "linear")
    tidy_counts(axes)
    if axes.get_xscale() == "linear":
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.set(xlabel="policy size", ylabel="test return")
    finish(axes, groups[0].env, entries, len(groups))


def _with_interval(tests: list[Data]) -> tuple[float, float, float]:
    """Over the runs or, for one run, over its episodes."""
    found = list(map(score_of, tests))
    alone = len(tests) == 1 and tests[0]["exact"] is None and tests[0]["ci95"]
    low, high = alone or mean_interval(found)
    return float(np.mean(found)), low, high


def return_against(figure: Figure, env: str, key: str, curves: Curves) -> None:
    axes, entries = figure.subplots(), dict[str, object]()
    shown = dict(itertools.islice(curves.items(), MOST_ENTRIES))
    values = list(dict.fromkeys(value for curve in shown.values() for value in curve))
    numeric = not any(isinstance(value, str) for value in values)
    values.sort(key=lambda value: value if numeric else (value not in ("none", "null"), str(value)))
    for index, (label, curve) in enumerate(shown.items()):
        own = [value for value in values if value in curve]
        aside = 0.5 * ((index + 0.5) / len(shown) - 0.5)
        x = own if numeric else [values.index(value) + aside for value in own]
        mean, low, high = np.array([_with_interval(curve[value]) for value in own]).T
        line: Data = style(index) | ({} if numeric else {"linestyle": "none"})
        bars = abs(np.array([low, high]) - mean)
        entries[label] = axes.errorbar(x, mean, bars, marker="o", elinewidth=0.7, capsize=2, **line)
    (_number_ticks if numeric else _name_ticks)(axes, values)
    axes.set(xlabel=wrapped(key, 40), ylabel="test return")
    finish(axes, env, entries, len(curves))


def _name_ticks(axes: Axes, values: list[Value]) -> None:
    names = [str(value)[:14] for value in values]
    turned = len(names) * max(map(len, names)) > 36
    step = -(-len(names) // 16)
    axes.set_xticks(range(0, len(names), step), names[::step], rotation=90 * turned)
    axes.set_xlim(-0.5, len(names) - 0.5)


def _number_ticks(axes: Axes, values: list[Value]) -> None:
    """At the values that were tried, leaving out any whose label would touch the last."""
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
