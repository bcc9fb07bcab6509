"""A figure at the width of a paper's column, as PDF for the paper and as PNG for the page."""

import io
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from qexp.core.arrays import Data
from qexp.core.canvas import COLOURS, colour, styled

#: Inches.
COLUMN, PLOT, LINE = 3.4, 2.1, 0.125
#: More settings than this cannot be told apart in one figure.
MOST_ENTRIES = 16
_PRINT = {"font.size": 8, "axes.titlesize": 8, "legend.fontsize": 6.5, "lines.linewidth": 1.2}
# Journals refuse the Type 3 fonts that are Matplotlib's default.
_PRINT |= {"pdf.fonttype": 42, "lines.markersize": 3.5, "xtick.labelsize": 7, "ytick.labelsize": 7}


class Picture(NamedTuple):
    """One figure in both forms."""

    png: bytes
    pdf: bytes


def rendered(draw: Callable[[Figure], None], width: float = COLUMN) -> Picture:
    with styled(_PRINT):
        figure, png, pdf = Figure((width, PLOT), layout="constrained"), io.BytesIO(), io.BytesIO()
        draw(figure)
        figure.savefig(png, format="png", dpi=180)
        figure.set_layout_engine("none")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(png.getvalue(), pdf.getvalue())


def style(index: int) -> Data:
    return {"color": colour(index), "linestyle": ("-", "--")[index // len(COLOURS) % 2]}


def wrapped(text: str, width: int) -> str:
    # An override stays in one piece, unless it would crowd the axes out.
    longest = min(max(map(len, text.split()), default=0), width + 8)
    return textwrap.fill(text, max(width, longest), max_lines=4, placeholder=" ...")


def told_apart(labels: Sequence[str]) -> tuple[str, list[str]]:
    """The words that all labels share, and each label without them."""
    words = [label.split(" ") for label in labels]
    common = [word for word in words[0] if all(word in each for each in words) and len(words) > 1]
    rest = [" ".join(word for word in each if word not in common) for each in words]
    return " ".join(common), [each or "(nothing more)" for each in rest]


def finish(axes: Axes, title: str, entries: dict[str, Any], of: int) -> None:
    """Put the legend under the axes, and make the figure as much taller as that needs."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    common, labels = told_apart(list(entries))
    part = f"({len(entries)} of {of} settings)" if of > len(entries) else ""
    axes.set_title(heading := wrapped(" ".join(filter(None, [title, common, part])), 38))
    labels = [wrapped(label, 50) for label in labels]
    columns = 2 if max(map(len, labels)) <= 20 else 1
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_figheight(PLOT + LINE * (-(-lines // columns) + heading.count("\n") + 1))
    figure.legend(
        [*entries.values()], labels, loc="outside lower left", ncols=columns, labelspacing=0.3
    )
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))


def tidy_counts(axes: Axes) -> None:
    """Few and short labels along x, such as 20k."""
    logarithmic = axes.get_xscale() == "log"
    low, high = axes.get_xlim()
    steps = (1, 2, 5) if high < 100 * low else (1,)
    even = MaxNLocator(5, steps=[1, 2, 5, 10])
    locator = LogLocator(subs=steps, numticks=6) if logarithmic else even
    axes.xaxis.set(major_locator=locator, minor_locator=NullLocator())
    short = EngFormatter(sep="")
    axes.xaxis.set_major_formatter(lambda x, _: short(x) if abs(x) >= 1000 else f"{x:g}")
