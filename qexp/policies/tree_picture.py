"""A decision tree as a picture."""

from pathlib import Path

from qexp.core.canvas import canvas, colour
from qexp.envs.spaces.space import MISSING, Feature, Space
from qexp.policies.splits import LEAF, Splits
from qexp.rules.words import number

MAX_DRAWN_DEPTH, MAX_LINE = 5, 36


def _question(splits: Splits, node: int, feature: Feature) -> tuple[str, tuple[str, str]]:
    """With the answer that leads to each child."""
    first, second = splits.sides(node)
    if feature.labels or splits.equals[node]:
        return second.in_words(feature).removeprefix(f"{feature.name} "), ("no", "yes")
    gaps = feature.missing is not None and feature.missing <= first.high
    return f"≤ {number(first.high, feature)}" + f" or {MISSING}" * gaps, ("yes", "no")


def draw_tree(path: Path, splits: Splits, space: Space) -> Path:
    """Sideways, with a row per leaf, so that labels stay readable however many there are."""
    labels: list[tuple[int, float, str, str]] = []
    links: list[tuple[int, float, float, str]] = []
    rows = 0

    def place(node: int, depth: int) -> float:
        nonlocal rows
        if splits.feature[node] == LEAF or depth == MAX_DRAWN_DEPTH:
            rows += 1
            action = splits.action[node]
            more = "" if splits.feature[node] == LEAF else "mostly "
            labels.append((depth, rows, more + space.actions[action], colour(action)))
            return rows
        below, above = (place(child, depth + 1) for child in splits.children[node])
        row = (below + above) / 2
        feature = space.features[splits.feature[node]]
        question, answers = _question(splits, node, feature)
        lines = (
            line[:MAX_LINE] + "…" * (len(line) > MAX_LINE) for line in (feature.name, question)
        )
        labels.append((depth, row, "\n".join(lines), "lightgrey"))
        links.extend([(depth, row, below, answers[0]), (depth, row, above, answers[1])])
        return row

    place(0, 0)
    columns = 1 + max(depth for depth, *_ in labels)
    with canvas(path, 1 + 1.7 * columns, 1 + 0.42 * rows) as figure:
        axes = figure.subplots()
        for depth, start, finish, answer in links:
            axes.plot([depth, depth, depth + 1], [start, finish, finish], color="grey", zorder=0)
            axes.text(depth + 0.42, finish, answer, size=7, color="grey", ha="center", va="bottom")
        for depth, row, text, shade in labels:
            box = {"facecolor": "white", "edgecolor": shade, "linewidth": 2, "boxstyle": "round"}
            axes.text(depth, row, text, size=8, ha="center", va="center", bbox=box)
        axes.set(
            xlim=(-0.6, columns - 0.4), ylim=(rows + 0.7, 0.3), title=f"leaves: {splits.leaf_count}"
        )
        axes.set_axis_off()
    return path
