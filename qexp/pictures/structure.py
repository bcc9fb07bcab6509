"""The inside of a policy: a rule system's circuit, or a tree."""

from pathlib import Path

from qexp.pictures.canvas import canvas, colour
from qexp.policies.base import Policy
from qexp.policies.qrbs import RuleSystem
from qexp.policies.rule_words import number, qubit_label
from qexp.policies.tree import LEAF, Tree

MAX_DRAWN_DEPTH = 5


def draw_structure(folder: Path, policy: Policy) -> Path | None:
    if isinstance(policy, RuleSystem):
        return _draw_circuit(folder / "circuit.png", policy)
    return _draw_tree(folder / "tree.png", policy) if isinstance(policy, Tree) else None


def _draw_circuit(path: Path, policy: RuleSystem) -> Path:
    """Drawn here because Qiskit's drawer takes wire names for LaTeX, and cannot number rules."""
    system, wires, rules = policy.system, policy.system.used_qubits(), policy.system.rules()
    names = [*(qubit_label(system.inputs, q, policy.space) for q in wires), *policy.space.actions]
    end = len(rules) + 1
    with canvas(path, 4.2 + 0.55 * end, 0.9 + 0.42 * len(names)) as figure:
        axes = figure.subplots()
        axes.hlines(range(len(names)), -0.6, end, "black", linewidth=1, zorder=0)
        for row in range(len(names)):
            is_input = row < len(wires)
            box = {"facecolor": colour(0) if is_input else "grey", "edgecolor": "none"}
            place, label = (0, "Rx") if is_input else (end, "Z")
            axes.text(place, row, label, color="white", ha="center", va="center", bbox=box)
        for column, (conditions, action) in enumerate(rules, 1):
            target, rows = len(wires) + action, [wires.index(qubit) for qubit in conditions]
            axes.vlines(column, min([*rows, target]), target, "black", zorder=1)
            fills = ["black" if value else "white" for value in conditions.values()]
            axes.scatter([column] * len(rows), rows, 70, fills, edgecolors="black", zorder=2)
            axes.plot(column, target, "ko", markersize=15, markerfacecolor="white")
            axes.plot(column, target, "k+", markersize=15)
        axes.set(xlim=(-0.6, end + 0.5), ylim=(len(names) - 0.5, -0.6))
        axes.set_yticks(range(len(names)), names)
        axes.set_xticks(range(1, end), [f"rule {rule}" for rule in range(1, end)], size=8)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        figure.supxlabel("● needs 1, ○ needs 0. Inputs that no rule reads are left out.", size=8)
    return path


def _draw_tree(path: Path, policy: Tree) -> Path:
    """Sideways, with a row per leaf, so that labels stay readable however many there are."""
    splits, space = policy.splits, policy.space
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
        question = (
            f"{space.features[splits.feature[node]].name}\n≤ {number(splits.threshold[node])}"
        )
        labels.append((depth, row, question, "lightgrey"))
        links.extend([(depth, row, below, "yes"), (depth, row, above, "no")])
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
        axes.set(xlim=(-0.6, columns - 0.4), ylim=(rows + 0.7, 0.3), title=f"leaves: {policy.size}")
        axes.set_axis_off()
    return path
