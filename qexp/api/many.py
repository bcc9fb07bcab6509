"""Doing one verb on many runs, on all cores."""

import contextlib
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from joblib import Parallel, delayed

from qexp.api.shown import short
from qexp.core.cores import cores
from qexp.core.errors import QexpError, describe
from qexp.core.given import anything_given
from qexp.core.notices import plain_warnings


def for_each(runs: Sequence[Path], work: Callable[[Path], None], one_by_one: bool = False) -> None:
    """Call `work` on each run, keeping together what each call prints.

    A run that fails does not stop the others, and QexpError is raised at the end.
    """
    if len(runs) == 1:
        work(runs[0])
        return
    if one_by_one or cores() == 1 or anything_given():
        outcomes = (("", "", _attempt(work, run)) for run in runs)
    else:
        parallel = Parallel(cores(), return_as="generator")
        outcomes = parallel(delayed(_captured)(work, run, Path.cwd()) for run in runs)
    failed = 0
    for printed, warned, succeeded in outcomes:
        print(printed, end="", flush=True)
        print(warned, end="", file=sys.stderr, flush=True)
        failed += not succeeded
    if failed:
        raise QexpError(f"{failed} of {len(runs)} runs failed, for the reasons above.")


def _attempt(work: Callable[[Path], None], run: Path) -> bool:
    print(f"\n{short(run)}:", flush=True)
    try:
        work(run)
    except Exception as error:
        print(f"{short(run)}: {describe(error)}", file=sys.stderr)
        return False
    return True


def _captured(work: Callable[[Path], None], run: Path, here: Path) -> tuple[str, str, bool]:
    # A worker outlives a command, and may have been started elsewhere.
    os.chdir(here)
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), plain_warnings():
        succeeded = _attempt(work, run)
    return out.getvalue(), err.getvalue(), succeeded
