"""Writing report.html, and the tables and figures beside it."""

import base64
import dataclasses
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import jinja2
from joblib import Parallel, delayed

from qexp.core.arrays import Data
from qexp.core.cores import cores
from qexp.core.files import make_folder
from qexp.core.outputs import publish
from qexp.reports import comparisons, formats, tables
from qexp.reports.collect import Problem, collect
from qexp.reports.efficiency import COUNTS, efficiency, parse_thresholds
from qexp.reports.figures import PIXELS_PER_INCH, Picture, rendered
from qexp.reports.learning import AXES
from qexp.reports.naming import Labels, Names
from qexp.reports.planning import Chart, planned_charts
from qexp.tracking.base import PRUNED

_PRINTED = ("env", "setting", "runs", "solved", "mean", "worst", "best", "IQM", "95% interval")
_RESOURCES = ("weights", "qubits", "env steps", "real steps")
_PRINTED_COMPARISONS = 8
#: Fewer figures than this are drawn sooner than another process starts.
_FIGURES_FOR_WORKERS = 20
_HEADERS = {
    "report": tables.COLUMNS,
    "seeds": ["seed", "test_mean"],
    "comparisons": comparisons.COLUMNS,
    "efficiency": ["env", "setting", *COUNTS],
}


@dataclasses.dataclass(frozen=True)
class Written:
    """A report's files, and what they hold."""

    page: Path
    figures: dict[str, Path]
    pictures: dict[str, Picture]
    #: The rows of each CSV file, by its name.
    rows: dict[str, list[Data]]
    #: The report's short forms: for a terminal, and in HTML for a notebook.
    text: str
    brief: str


def write_report(
    roots: list[Path], output: Path, labels: Labels, thresholds: list[str], share: float
) -> Written:
    """Compare runs, and write the page, the tables and the figures.

    Args:
        roots: The folders that hold the runs.
        output: The folder to write to.
        labels: The user's names for settings.
        thresholds: The values of `--threshold`.
        share: The share of the seeds that must be at the threshold, for sample complexity.

    Returns:
        The files, and what they hold.

    Raises:
        InputError: There are no runs, an argument is not valid, or `output` cannot be made.
    """
    groups, problems = collect(roots)
    names, levels = Names(groups, labels), parse_thresholds(thresholds, groups)
    groups = names.ordered()
    spent, compared = efficiency(groups, levels, share), comparisons.compare(groups)
    summary, seeds = tables.summary_rows(groups), tables.seed_rows(groups, levels)
    make_folder(output / "figures", "--output DIR or hydra.sweep.dir")
    charts = planned_charts(groups, names)
    workers = cores() if len(charts) >= _FIGURES_FOR_WORKERS else 1
    drawn = Parallel(workers)(delayed(rendered)(chart.draw) for chart in charts.values())
    pictures = dict(zip(charts, drawn, strict=True))
    pdfs = publish(output / "figures", {f"{name}.pdf": each.pdf for name, each in pictures.items()})
    figures = dict(zip(charts, pdfs, strict=True))
    data = {"report": summary, "seeds": seeds, "comparisons": compared, "efficiency": spent}
    rows = {name: names.applied(own, plain=False) for name, own in data.items()}
    sections = {
        "scores": _without_empty_columns([_readable_scores(row) for row in summary]),
        "aggregates": comparisons.aggregates(groups),
        "comparisons": list(map(_readable_comparison, compared)),
        "efficiency": _without_empty_columns(list(map(_readable_efficiency, spent))),
        "problems": list(map(vars, problems)),
    }
    sections = {key: names.applied(own) for key, own in sections.items()}
    named, images = names.applied(summary), _images(charts, pictures, figures, names)
    # Runs that read the model take no steps, and would be missing from the first curves.
    all_step = all(row["env steps"] for row in summary if row["finished"])
    axes = {"axes": AXES, "first_axis": "env_steps" if all_step else "iteration"}
    files = {
        "report.html": _template("report").render(**sections, **axes, figures=images),
        "report.md": _markdown(sections),
        "report.tex": formats.as_latex(named),
        **{f"{name}.csv": formats.as_csv(own, _HEADERS[name]) for name, own in rows.items()},
    }
    page = publish(output, files)[0]
    text = _text(rows["report"], rows["comparisons"], problems)
    brief = _brief(named, names.applied(compared), problems)
    return Written(page, figures, pictures, rows, text, brief)


def _with_spans(row: Data) -> Data:
    """Add a setting's interval and size as text."""
    interval = formats.span(row["IQM low"], row["IQM high"])
    return row | {"95% interval": interval, "weights": formats.size_in_words(row)}


def _text(summary: list[Data], compared: list[Data], problems: list[Problem]) -> str:
    """Write the short form for a terminal."""
    table = formats.as_text(list(map(_with_spans, summary)), [*_PRINTED, *_RESOURCES, "access"])
    return "\n".join([table, *_findings(compared, problems)])


def _brief(summary: list[Data], compared: list[Data], problems: list[Problem]) -> str:
    """Write the short form for a notebook, in HTML."""
    shown = [
        {key: row[key] for key in (*_PRINTED, *_RESOURCES)} for row in map(_with_spans, summary)
    ]
    findings = "\n".join(_findings(compared, problems)).strip().splitlines()
    return _template("parts").render(brief=_without_empty_columns(shown), findings=findings)


def _findings(compared: list[Data], problems: list[Problem]) -> Iterator[str]:
    """Yield lines on the comparisons, their cautions, and the runs without a score."""
    if len(compared) > _PRINTED_COMPARISONS:
        verdicts = Counter(re.sub(". is better", "a clear winner", r["verdict"]) for r in compared)
        counts = ", ".join(f"{count} with {verdict}" for verdict, count in verdicts.items())
        yield f"\n{len(compared)} comparisons, in comparisons.csv: {counts}."
    elif compared:
        yield "\n" + "\n".join(map(comparisons.in_words, compared))
    cautions = Counter(note for row in compared for note in row["cautions"].split("; ") if note)
    for note, count in cautions.items():
        share = f" ({count} of {len(compared)})" if len(compared) > 1 else ""
        yield f"Caution{share}: {note}."
    for problem in problems:
        reason = "" if problem.reason == PRUNED else f". {problem.reason}"
        yield f"{problem.status}: {problem.folder}{reason}"


def _without_empty_columns(rows: list[Data]) -> list[Data]:
    used = {column for row in rows for column, value in row.items() if value not in (None, "")}
    return [{column: row[column] for column in row if column in used} for row in rows]


def _with_bounds(value: float | None, bounds: str) -> str:
    return f"{formats.shown(value)} ({bounds})" if bounds else formats.shown(value)


def _readable_scores(row: Data) -> Data:
    """Lay out a setting's row for the page, with the columns of a paper's table first."""
    first = "env", "setting", "runs", "finished", "solved", "IQM", "95% interval", *_RESOURCES
    cells = dict.fromkeys(first) | _with_spans(row) | {"keys": row["setting"]}
    for key in (key for key in row if key.startswith("info ") and f"{key} low" in row):
        bounds = formats.span(cells.pop(f"{key} low"), cells.pop(f"{key} high"))
        del cells[key]
        cells[f"{key} at the last step"] = _with_bounds(row[key], bounds)
        cells[f"{key} per episode"] = cells.pop(f"{key} sum")
    return {k: v for k, v in cells.items() if k not in ("IQM low", "IQM high", "size", "size unit")}


def _readable_comparison(row: Data) -> Data:
    return {
        **{key: row[key] for key in ("env", "a", "b", "verdict")},
        "probability that a beats b": round(row["probability_of_improvement"], 2),
        "95% interval": "" if row["low"] is None else f"{row['low']:.2f} to {row['high']:.2f}",
        "corrected p": float(f"{row['p_value']:.2g}"),
        "cautions": row["cautions"],
    }


def _readable_efficiency(row: Data) -> Data:
    cells = {key: row[key] for key in ("env", "setting", "threshold")}
    cells["reached"] = f"{row['reached']} of {row['runs']}"
    for key in COUNTS:
        low, high = row[f"{key}_low"], row[f"{key}_high"]
        bounds = formats.span(low, high) if low != high else ""
        cells[key.replace("_", " ")] = _with_bounds(row[key], bounds)
    complexity = formats.shown(row["sample_complexity"])
    if row["reached"] / row["runs"] < row["share"]:
        # The count was still growing when training ended.
        complexity = f"at least {complexity}"
    heading = f"sample complexity ({100 * row['share']:g}% of the seeds)"
    return cells | {heading: complexity, "curve": row["curve"]}


def _markdown(sections: dict[str, list[Data]]) -> str:
    titles = {
        "scores": "",
        "aggregates": "\nOver all envs, on a scale from the worst run to the best:\n\n",
        "comparisons": "\nComparisons:\n\n",
        "efficiency": "\nThe median cost of reaching the threshold, and sample complexity:\n\n",
        "problems": "\nRuns without a score:\n\n",
    }
    return "".join(
        titles[key] + formats.as_markdown(rows) for key, rows in sections.items() if rows
    )


def _images(
    charts: dict[str, Chart], pictures: dict[str, Picture], files: dict[str, Path], names: Names
) -> dict[str, list[Data]]:
    """Return the page's pictures, under their headings."""
    images = dict[str, list[Data]]()
    for name, chart in charts.items():
        png, width = base64.b64encode(pictures[name].png).decode(), pictures[name].inches
        image = {"png": png, "width": round(PIXELS_PER_INCH * width), "file": files[name].name}
        heading = "All envs" if chart.env is None else names.env(chart.env)
        images.setdefault(heading, []).append(chart._asdict() | image)
    return images


def _template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("qexp.reports", ".")
    templates = jinja2.Environment(loader=loader, autoescape=True)
    templates.filters["shown"] = formats.shown
    return templates.get_template(f"{name}.html.jinja")
