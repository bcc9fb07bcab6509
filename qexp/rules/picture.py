"""A rule system's circuit as a picture."""

from pathlib import Path

from qexp.core.canvas import canvas, colour
from qexp.envs.space import Space
from qexp.rules.systems import RuleSystems
from qexp.rules.words import qubit_label


def draw_circuit(path: Path, system: RuleSystems, space: Space) -> Path:
    """Drawn here because Qiskit's drawer takes wire names for LaTeX, and cannot number rules."""
    wires, rules = system.used_qubits(), system.rules()
    names = [*(qubit_label(system.inputs, q, space) for q in wires), *space.actions]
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
