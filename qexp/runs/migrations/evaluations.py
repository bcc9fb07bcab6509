"""Format 1 named the files of `qexp evaluate` by another digest."""

import contextlib
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.documents import read_document
from qexp.core.errors import InputError


def rename_evaluation(path: Path, overrides: Data, edit: str | None) -> None:
    """Give the name `path` to this evaluation if format 1 stored it, under another digest.

    Its folder goes with it, so that a test that was cut off finds the jobs that it has paid for.
    """
    label, jobs = path.stem.rpartition("_")[0], path.with_suffix("")
    if path.exists() or jobs.exists():
        return
    for old in sorted(path.parent.glob(f"{label}_??????*")):
        old = old.with_name(old.name.removesuffix(".json"))
        file = old.with_name(f"{old.name}.json")
        witness = file if file.is_file() else next(old.glob("jobs/*.json"), None)
        if witness is None or len(old.name) != len(jobs.name):
            continue
        with contextlib.suppress(InputError):
            stored = read_document(witness)
            same = (stored.get("overrides"), stored.get("edit")) == (overrides, edit)
            if stored["format"] == 1 and (same or witness != file):
                for source, target in ((old, jobs), (file, path)):
                    if source.exists():
                        source.rename(target)
                return
