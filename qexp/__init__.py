"""Quantum reinforcement learning experiments.

The names in `__all__`, and those of `qexp.extend`, are public. Every other module may change.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from qexp.core.errors import InputError, QexpError
from qexp.core.locations import use_import_folder
from qexp.runs.run import Run

if TYPE_CHECKING:
    import pandas

__all__ = ["InputError", "QexpError", "Run", "load", "run", "table"]


def run(overrides: Sequence[str] = (), *, config_dir: str | PathLike[str] | None = None) -> Run:
    """Train and test one policy, as the command line does with the same overrides."""
    from qexp.config.composer import Composer
    from qexp.experiment.training import train

    if isinstance(overrides, str):
        raise InputError(f"Give the overrides as a list: qexp.run({overrides.split()!r}).")
    job = Composer(Path(config_dir) if config_dir else None).job(list(overrides))
    return train(job.config, job.folder)


def load(
    folder: str | PathLike[str],
    *,
    trust: bool = False,
    config_dir: str | PathLike[str] | None = None,
) -> Run:
    """Open a run folder. With `trust`, it may import classes from `config_dir` or elsewhere."""
    use_import_folder(Path(config_dir) if config_dir else None)
    return Run(Path(folder), trust).checked()


def table(*folders: str | PathLike[str]) -> "pandas.DataFrame":
    """A row for each run under the folders, as in a report's seeds.csv."""
    import pandas

    from qexp.reports.collect import collect
    from qexp.reports.tables import seed_rows

    if not folders:
        raise InputError('Give at least one folder of runs, as in qexp.table("outputs").')
    return pandas.DataFrame(seed_rows(collect([Path(f).expanduser() for f in folders])[0], {}))
