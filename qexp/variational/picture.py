"""A variational circuit as a picture, with a row for each layer."""

from pathlib import Path
from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.core.canvas import canvas, colour
from qexp.variational import words
from qexp.variational.ansatz import Ansatz

MAX_WIRES, MAX_TERMS, MAX_NAME = 100, 3, 24
#: Widths, where a trained rotation takes 1.
PAIR, UPLOAD = 0.4, 4.5


def _box(axes: Any, x: float, y: float, text: str, shade: str, align: str = "center") -> None:
    face = {"facecolor": shade, "edgecolor": "none", "pad": 2.5}
    axes.text(x, y, text, size=8, color="white", ha=align, va="center", bbox=face)


def _upload(ansatz: Ansatz, scales: Array, names: list[str], layer: int, qubit: int) -> str:
    terms = np.flatnonzero(ansatz.term_qubits[layer] == qubit)
    factors = scales.reshape(ansatz.uploads, -1)[layer]
    strongest = sorted(terms, key=lambda term: -abs(factors[term]))[:MAX_TERMS]
    lines = [f"{factors[term]:+.2f} {names[ansatz.term_inputs[term]]}" for term in strongest]
    more = f" and {len(terms) - MAX_TERMS} more" * (len(terms) > MAX_TERMS)
    return "Rx " + "\n".join(lines) + more


def draw_circuit(
    path: Path, ansatz: Ansatz, angles: Array, scales: Array, names: list[str] | None
) -> Path:
    """Qiskit's drawer cannot show what an upload is made of."""
    names = [name[:MAX_NAME] for name in names or (f"input {i}" for i in range(ansatz.inputs))]
    qubits, turns = ansatz.qubits, len(ansatz.rotations)
    rows, end = min(ansatz.layers + 1, MAX_WIRES // qubits), turns + PAIR * len(ansatz.pairs)
    size = 1.6 + 0.65 * (end + UPLOAD), 0.6 + rows * (0.52 * qubits + 0.3)
    with canvas(path, max(size[0], 6.5), size[1]) as figure:
        for layer, axes in enumerate(figure.subplots(rows, squeeze=False)[:, 0]):
            last = layer == ansatz.layers
            axes.hlines(
                range(qubits), -0.7, turns if last else end + UPLOAD, "black", lw=1, zorder=0
            )
            for (qubit, place), angle in np.ndenumerate(angles.reshape(-1, qubits, turns)[layer]):
                label = f"{ansatz.rotations[place].capitalize()}\n{angle:.2f}"
                _box(axes, place, qubit, label, colour(0))
            for place, (control, target) in enumerate([] if last else ansatz.pairs):
                x = turns - 0.2 + PAIR * place
                axes.plot([x, x], [control, target], "k.-", markersize=9, linewidth=1)
                if ansatz.entangler.startswith("cx"):
                    axes.plot(x, target, "ko", markersize=11, markerfacecolor="white")
                    axes.plot(x, target, "k+", markersize=11)
            for qubit in range(qubits):
                if layer < ansatz.uploads:
                    text = _upload(ansatz, scales, names, layer, qubit)
                    _box(axes, end + 0.1, qubit, text, colour(5), "left")
                elif last:
                    _box(axes, turns, qubit, "Z", "grey")
            axes.set(xlim=(-0.7, end + UPLOAD), ylim=(qubits - 0.5, -0.5), xticks=[])
            axes.set_ylabel("end" if last else f"layer {layer + 1}")
            axes.set_yticks(range(qubits), [f"q{qubit}" for qubit in range(qubits)])
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
        cut = f" These are the first {rows} layers." * (rows <= ansatz.layers)
        figure.suptitle(words.summary(ansatz), size=10)
        figure.supxlabel(
            f"Angles are in radians, and inputs as the encoding gives them.{cut}", size=8
        )
    return path
