"""Draws a circuit. Qiskit's drawer would not show what an angle is made of."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qexp.circuits.circuit import Circuit, Gate
from qexp.circuits.cones import each_cone
from qexp.circuits.observables import in_words
from qexp.circuits.words import angle_label
from qexp.core.canvas import canvas, colour

MAX_WIRES, MAX_NAME, LINE, MAX_LINES = 100, 24, 28, 3
#: Of a circuit with more qubits, only the widest light cone is drawn.
MAX_DRAWN_QUBITS = 20
#: In inches: a letter, the space around a gate, the gap between wires, and the widths of a row.
LETTER, MARGIN, WIRE_GAP, ROW_WIDTHS = 0.062, 0.2, 0.55, (11.0, 12.0, 13.0)


class _Placed(NamedTuple):
    gate: Gate
    controls: int
    label: str
    left: float
    width: float


def _label(gate: Gate, controls: int, names: Sequence[str]) -> str:
    name = gate.name.lstrip("c3") if controls else gate.name
    angles = ", ".join(angle_label(angle, names) for angle in gate.angles)
    if gate.duration:
        angles = "{:g} {}".format(*gate.duration)
    title = "" if gate.name == "barrier" else name.upper()
    return "\n".join([title, *textwrap.wrap(angles, LINE, max_lines=MAX_LINES)])


def _laid_out(circuit: Circuit, names: Sequence[str], room: float) -> list[list[_Placed]]:
    """Arrange the gates in rows. A gate goes as far left as the wires that it spans allow."""
    rows: list[list[_Placed]] = [[] for _ in range(MAX_WIRES // circuit.qubits)]
    ends = np.zeros(circuit.qubits)
    for gate in circuit.gates:
        targets = 2 if gate.name.endswith("swap") else 1
        controls = len(gate.qubits) - targets if gate.name.startswith("c") else 0
        label, span = _label(gate, controls, names), slice(min(gate.qubits), max(gate.qubits) + 1)
        width = MARGIN + LETTER * max(5 if gate.angles else 0, *map(len, label.split("\n")))
        row, left = divmod(ends[span].max(), room)
        if left + width > room:
            row, left = row + 1, 0
        if row < len(rows):
            rows[int(row)].append(_Placed(gate, controls, label, left, width))
        ends[span] = row * room + left + width
    return list(filter(None, rows))


def _draw_gate(axes: Any, placed: _Placed) -> None:
    gate, x = placed.gate, placed.left + placed.width / 2
    if gate.name == "barrier":
        axes.vlines([x] * len(gate.qubits), *np.add.outer((-0.4, 0.4), gate.qubits), "grey", ":")
        return
    controls, targets = gate.qubits[: placed.controls], gate.qubits[placed.controls :]
    axes.vlines(x, min(gate.qubits), max(gate.qubits), "black", lw=1)
    if controls:
        dots = gate.qubits if placed.label == "Z" else controls
        axes.plot([x] * len(dots), dots, "k.", markersize=9)
    if controls and placed.label == "X":
        axes.plot(x, targets, "ko", x, targets, "k+", markersize=11, markerfacecolor="white")
    elif not controls or placed.label != "Z":
        face = {"facecolor": colour(0 if gate.is_fixed else 5), "edgecolor": "none", "pad": 2}
        for qubit in targets:
            text = placed.label if qubit == targets[0] else placed.label.partition("\n")[0]
            axes.text(x, qubit, text, size=7, color="white", ha="center", va="center", bbox=face)


def draw_circuit(path: Path, bound: Circuit, names: Sequence[str], title: str) -> Path:
    """Draw a circuit, or a wide one's widest light cone, with the formula of each angle.

    Args:
        path: The file to write.
        bound: A circuit that has numbers in place of all its weights.
        names: The name of each input.
        title: The picture's title.

    Returns:
        The path.
    """
    wires = list(range(bound.qubits))
    if bound.qubits > MAX_DRAWN_QUBITS:
        cone = max(each_cone(bound), key=lambda each: len(each.qubits))
        observable = in_words(bound.observables[cone.observables[0]])
        title += f"\nOnly the widest light cone is drawn: the gates on which {observable} depends."
        bound, wires = cone.cut_from(bound), cone.qubits
    names, qubits = [name[:MAX_NAME] for name in names], bound.qubits
    rows = min((_laid_out(bound, names, room) for room in ROW_WIDTHS), key=len)
    width = max(6, *(placed.left + placed.width for row in rows for placed in row))
    with canvas(path, width + 0.6, 0.7 + len(rows) * (WIRE_GAP * qubits + 0.3)) as figure:
        for row, axes in zip(rows, figure.subplots(len(rows), squeeze=False)[:, 0], strict=True):
            axes.hlines(range(qubits), 0, width, "black", lw=1, zorder=0)
            for placed in row:
                _draw_gate(axes, placed)
            axes.set(xlim=(0, width), ylim=(qubits - 0.5, -0.8), xticks=[])
            axes.set_yticks(range(qubits), [f"q{qubit}" for qubit in wires])
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
        left_out = len(bound.gates) - sum(map(len, rows))
        cut = f" The last {left_out:,} gates are left out." if left_out else ""
        figure.suptitle(title, size=10)
        figure.supxlabel(
            f"Angles are in radians. Orange gates read the inputs, as encoded.{cut}", size=8
        )
    return path
