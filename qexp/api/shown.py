"""Text and pictures, as a terminal or a notebook shows them."""

import base64
import contextlib
import html
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from qexp.core.notices import plain_warnings


def in_notebook() -> bool:
    """Tell whether this process is a notebook's kernel."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return hasattr(shell, "kernel")


@contextlib.contextmanager
def tidy_warnings() -> Iterator[None]:
    """In a notebook, show each warning once and as one line. A script keeps Python's own way."""
    with plain_warnings(keep_filters=True) if in_notebook() else contextlib.nullcontext():
        yield


def short(path: Path) -> str:
    """Write a path from the current folder, if it lies within that."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def as_html(text: str, pictures: Iterable[bytes]) -> str:
    """Lay out a text and PNG pictures. Dollar signs in users' names are not set as formulas."""
    images = "".join(
        f'<img src="data:image/png;base64,{base64.b64encode(png).decode()}" alt="" '
        'style="max-width: min(100%, 640px); vertical-align: top">'
        for png in pictures
    )
    return f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>{images}'


@dataclass(frozen=True, repr=False)
class Explanation:
    """A policy in words, and the files that were written for it."""

    text: str
    files: list[Path]

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return as_html(self.text, (p.read_bytes() for p in self.files if p.suffix == ".png"))
