"""A decision tree as a picture."""

from pathlib import Path

from qexp.core.canvas import canvas, colour
from qexp.envs.spaces.space import MISSING, Feature, Space
from qexp.policies.splits import LEAF, Splits
from qexp.rules.words import number

MAX_DRAWN_DEPTH, MAX_LINE = 5, 36


def _question(splits: Splits, node: int, feature: Feature) -> tuple[str, tuple[str, str]]:
    """Return a node's test in words, and the answer that leads to each child."""
    first, second = splits.sides(node)
    if feature.labels or splits.equals[node]:
        return second.in_words(feature).removeprefix(f"{feature.name} "), ("no", "yes")
    question = f"≤ {number(first.high, feature)}"
    if feature.missing is not None and feature.missing <= first.high:
        question += f" or {MISSING}"
    return question, ("yes", "no")


def _shortened(line: str) -> str:
    return line[:MAX_LINE] + "…" if len(line) > MAX_LINE else line


def draw_tree(path: Path, splits: Splits, space: Space) -> Path:
    """Draw a tree sideways, with a row per leaf so that labels stay readable, and return `path`."""
    rows = deepest = 0

    def draw(node: int, depth: int) -> float:
        """Draw a node with all below it, and return its row."""
        nonlocal rows, deepest
        is_leaf, action = splits.feature[node] == LEAF, splits.action[node]
        if is_leaf or depth == MAX_DRAWN_DEPTH:
            rows, deepest = rows + 1, max(deepest, depth)
            row, shade = float(rows), colour(action)
            text = space.actions[action] if is_leaf else f"mostly {space.actions[action]}"
        else:
            ends = [draw(child, depth + 1) for child in splits.children[node]]
            feature = space.features[splits.feature[node]]
            question, answers = _question(splits, node, feature)
            row, shade = sum(ends) / 2, "lightgrey"
            text = f"{_shortened(feature.name)}\n{_shortened(question)}"
            for end, answer in zip(ends, answers, strict=True):
                axes.plot([depth, depth, depth + 1], [row, end, end], color="grey", zorder=0)
                axes.text(depth + 0.42, end, answer, size=7, color="grey", ha="center", va="bottom")
        box = {"facecolor": "white", "edgecolor": shade, "linewidth": 2, "boxstyle": "round"}
        axes.text(depth, row, text, size=8, ha="center", va="center", bbox=box)
        return row

    with canvas(path, 1, 1) as figure:
        axes = figure.subplots()
        draw(0, 0)
        figure.set_size_inches(2.7 + 1.7 * deepest, 1 + 0.42 * rows)
        title = f"leaves: {splits.leaf_count}"
        axes.set(xlim=(-0.6, deepest + 0.6), ylim=(rows + 0.7, 0.3), title=title)
        axes.set_axis_off()
    return path
