"""Warnings about a run that can go on, but perhaps not as its user thinks."""

import contextlib
import contextvars
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from qexp.core.redaction import redacted

_gathered: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("notes", default=None)


class QexpWarning(UserWarning):
    """A warning that is one line on the command line, and a Python warning elsewhere."""


def warn(message: str) -> None:
    """Warn the user. Within `gathering`, messages that agree up to their first colon come once."""
    notes, message = _gathered.get(), redacted(message)
    if notes is not None:
        if any(note.partition(": ")[0] == message.partition(": ")[0] for note in notes):
            return
        notes.append(message)
    warnings.warn(message, QexpWarning, stacklevel=2)


def gathered() -> list[str]:
    """List the warnings that the current `gathering` has so far."""
    return list(_gathered.get() or [])


@contextlib.contextmanager
def gathering(earlier: Iterable[str] = ()) -> Iterator[list[str]]:
    """Collect the warnings of one run or test for its result, after those that led up to it."""
    notes = [*gathered(), *earlier]
    token = _gathered.set(notes)
    try:
        yield notes
    finally:
        _gathered.reset(token)


@contextlib.contextmanager
def plain_warnings(keep_filters: bool = False) -> Iterator[None]:
    """Print each warning once, and qexp's without a file name and a line of source."""
    shown, usual = set[str](), warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if not issubclass(category, QexpWarning):
            # An env's own warnings would come again with each of its copies.
            if str(message) not in shown:
                shown.add(str(message))
                usual(message, category, *place, **more)
        elif (topic := str(message).partition(": ")[0]) not in shown:
            shown.add(topic)
            print(f"warning: {message}", file=sys.stderr, flush=True)

    with warnings.catch_warnings():
        warnings.simplefilter("always", QexpWarning, append=keep_filters)
        warnings.showwarning = show
        yield
