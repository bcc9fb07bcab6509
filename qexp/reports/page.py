"""Writing report.html and the tables beside it."""

import base64
import dataclasses
import itertools
from pathlib import Path

import jinja2

from qexp.core.arrays import Data
from qexp.core.files import make_folder, write_atomically
from qexp.reports import charts, tables
from qexp.reports.collect import Group, collect
from qexp.reports.series import series
from qexp.tracking.base import PRUNED

_PRINTED = (
    "env",
    "setting",
    "runs",
    "solved",
    "mean",
    "worst",
    "best",
    "size",
    "seconds",
    "access",
)


def write_report(roots: list[Path], output: Path) -> str:
    """Returns a short form of the table for the terminal."""
    groups, problems = collect(roots)
    make_folder(output, "--output DIR or hydra.sweep.dir")
    rows = [tables.summary_row(group) for group in groups] or [dict.fromkeys(tables.COLUMNS)]
    trouble = [dataclasses.asdict(problem) for problem in problems]
    finished = itertools.groupby((group for group in groups if group.finished), lambda g: g.env)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("qexp.reports", "."), autoescape=True
    )
    templates.filters |= {
        "shown": tables.shown,
        "base64": lambda png: base64.b64encode(png).decode(),
    }
    page = templates.get_template("report.html.jinja").render(
        rows=rows,
        columns=[
            column for column in tables.COLUMNS if any(row[column] is not None for row in rows)
        ],
        problems=trouble,
        axes=charts.AXES,
        envs={env: _pictures(list(peers)) for env, peers in finished},
    )
    write_atomically(output / "report.html", page)
    # The mark lets a spreadsheet read accents.
    write_atomically(output / "report.csv", "\ufeff" + tables.as_csv(rows))
    unfinished = f"\nRuns that did not finish:\n\n{tables.as_markdown(trouble)}" if trouble else ""
    write_atomically(output / "report.md", tables.as_markdown(rows) + unfinished)
    notes = [
        f"{each.status}: {each.folder}{'' if each.reason == PRUNED else f'. {each.reason}'}"
        for each in problems
    ]
    return "\n".join([tables.as_text(rows, _PRINTED), *notes])


def _pictures(groups: list[Group]) -> Data:
    return {
        "curves": {axis: charts.learning_curves(groups, axis) for axis in charts.AXES},
        "others": {"policy size": charts.return_against_size(groups)}
        | {key: charts.return_against(key, curves) for key, curves in series(groups).items()},
    }
