"""Errors whose message is all that a user needs to see."""

import difflib
import errno
import importlib
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from qexp.core.redaction import redacted
from qexp.core.shell import command_line


class QexpError(Exception):
    """A failure with a known cause, and the base of all qexp's errors.

    Its message needs no traceback, and has no secret in it.

    Attributes:
        exit_status: The status with which the command line ends.
    """

    exit_status = 1

    def __str__(self) -> str:
        return redacted(super().__str__())


class InputError(QexpError):
    """A mistake in a command, a config or a file. The message names the fix."""

    exit_status = 2


class Stopped(QexpError):
    """The work stopped early on purpose, and can be continued."""

    #: Overrides without which resuming would stop again.
    resume_with = ""

    def __init__(self, message: str, exit_status: int = 1) -> None:
        super().__init__(message)
        self.exit_status = exit_status


def suggest(word: str, known: Iterable[str], list_all: bool = True) -> str:
    """Offer the closest known word in a sentence, and list them all in another."""
    choices = {choice.lower(): choice for choice in sorted(known)}
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    guess = f"Did you mean {choices[close[0]]}? " if close else ""
    return f"{guess}Choose from: {', '.join(choices.values())}." if list_all else guess


def describe(error: BaseException) -> str:
    """Put an error in one line, with its type where the text alone would not explain it."""
    if isinstance(error, QexpError):
        return str(error)
    return f"{type(error).__name__}: {redacted(str(error))}{_place_in_own_code(error)}"


def _place_in_own_code(error: BaseException) -> str:
    """Name the innermost line that belongs neither to qexp nor to an installed library."""
    libraries = str(Path(__file__).parents[1]), sys.prefix, sys.base_prefix
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        path = Path(frame.f_code.co_filename)
        installed = "site-packages" in path.parts or any(map(path.is_relative_to, libraries))
        if path.is_absolute() and not installed:
            return f" ({path.name}, line {line})"
    return ""


def disk_is_full(error: BaseException) -> bool:
    """Tell whether an error comes from a full disk or a spent quota."""
    cause = error.__cause__ if isinstance(error, QexpError) else error
    return isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise InputError with the way to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"{module} is not installed. {install_advice(extra)}") from error


def install_advice(extra: str) -> str:
    """Say how to install an extra by its own packages, which needs neither a clone nor a wheel."""
    from importlib.metadata import requires

    from packaging.requirements import Requirement

    needs = map(Requirement, requires("qexp") or [])
    chosen = [need for need in needs if need.marker and need.marker.evaluate({"extra": extra})]
    packages = command_line(*(str(need).partition(";")[0] for need in chosen))
    return f"Add qexp's {extra} extra with: pip install {packages}"
