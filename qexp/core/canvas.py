"""The colours and the style that all pictures share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

#: The number of colours in the palette, which is in pictures.mplstyle.
PALETTE_SIZE = 8
#: A curve with no more points than this shows each of them.
MOST_MARKERS = 20
#: The folder of Matplotlib's style files.
STYLES = Path(__file__).parents[1] / "templates"


def colour(index: int) -> str:
    """Name the colour of the `index`-th line or action, for use under `styled` or `canvas`."""
    return f"C{index}"


@contextmanager
def styled(*changes: Any) -> Iterator[None]:
    """Apply qexp's style inside the block, and then any `changes`, as style files or dicts."""
    with style.context([STYLES / "pictures.mplstyle", *changes]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@contextmanager
def canvas(target: Path | io.BytesIO, width: float, height: float) -> Iterator[Figure]:
    """Give an empty figure, and save it as PNG when the block ends.

    Args:
        target: A buffer, or a draft that `publish_drawn` then puts in its place.
        width: The figure's width in inches.
        height: Its height in inches.

    Yields:
        The figure to draw on.
    """
    with styled():
        figure = Figure((width, height))
        yield figure
        figure.savefig(target)
