"""Drawing a circuit of Rx and MCX gates."""

from pathlib import Path

from qexp.core.canvas import canvas, colour
from qexp.rules.gates import Gates

MAX_GATES, MAX_WIRES, MAX_NAME = 80, 150, 70


def draw_gates(path: Path, circuit: Gates, names: list[str], column: str) -> Path:
    """Draw a rule circuit to `path`, and return that path.

    Qiskit's own drawer takes the names of wires for LaTeX, and cannot number gates.

    Args:
        path: The picture's file.
        circuit: The MCX gates.
        names: The name of each qubit.
        column: What to call a gate, in front of its number.
    """
    gates = circuit.gates
    names = [name if len(name) <= MAX_NAME else f"{name[:MAX_NAME]}…" for name in names]
    end, margin = min(len(gates), MAX_GATES) + 1, 2.2 + 0.08 * max(25, *map(len, names))
    with canvas(path, margin + 0.55 * end, 0.9 + 0.42 * min(len(names), MAX_WIRES)) as figure:
        axes = figure.subplots()
        axes.hlines(range(len(names)), -0.6, end, "black", linewidth=1, zorder=0)
        for row in range(circuit.inputs + circuit.actions):
            is_input = row < circuit.inputs
            box = {"facecolor": colour(0) if is_input else "grey", "edgecolor": "none"}
            place, label = (0, "Rx") if is_input else (end, "Z")
            axes.text(place, row, label, color="white", ha="center", va="center", bbox=box)
        for place, (pairs, target) in enumerate(gates[:MAX_GATES], 1):
            controls = dict(pairs)
            wires = [*controls, target]
            axes.vlines(place, min(wires), max(wires), "black", zorder=1)
            fills = ["black" if value else "white" for value in controls.values()]
            axes.scatter([place] * len(fills), [*controls], 70, fills, edgecolors="black", zorder=2)
            axes.plot(place, target, "ko", markersize=15, markerfacecolor="white")
            axes.plot(place, target, "k+", markersize=15)
        axes.set(xlim=(-0.6, end + 0.5), ylim=(len(names) - 0.5, -0.6))
        axes.set_yticks(range(len(names)), names)
        axes.set_xticks(range(1, end), [f"{column} {number}" for number in range(1, end)], size=8)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        caption = "● needs 1, ○ needs 0."
        if len(gates) > MAX_GATES:
            caption += f" These are the first {MAX_GATES} of {len(gates)} gates."
        figure.supxlabel(caption, size=8)
    return path
