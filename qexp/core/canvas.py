"""The colours and the style that all pictures share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from qexp.core.files import write_atomically

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555"]
#: A curve with no more points than this shows each of them.
MOST_MARKERS = 20
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "legend.frameon": False,
    "legend.fontsize": 9,
    # Users' names may hold dollar signs.
    "text.parse_math": False,
}


def colour(index: int) -> str:
    """Return the colour of the `index`-th line or action. The palette repeats after eight."""
    return COLOURS[index % len(COLOURS)]


@contextmanager
def styled(changes: Any = None) -> Iterator[None]:
    """Apply qexp's style inside the block, with any `changes` to Matplotlib's settings."""
    with matplotlib.rc_context(_STYLE | (changes or {})), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@contextmanager
def canvas(target: Path | io.BytesIO, width: float, height: float) -> Iterator[Figure]:
    """Give an empty figure, and save it as PNG when the block ends.

    Args:
        target: The file or the buffer to write to.
        width: The figure's width in inches.
        height: Its height in inches.

    Yields:
        The figure to draw on.
    """
    with styled():
        figure = Figure((width, height), layout="constrained")
        buffer = io.BytesIO() if isinstance(target, Path) else target
        yield figure
        figure.savefig(buffer, format="png", dpi=110)
    if isinstance(target, Path):
        write_atomically(target, buffer.getvalue())
