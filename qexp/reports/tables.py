"""The summary table, as data, CSV and Markdown."""

import csv
import io
import re
from collections.abc import Sequence

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.reports.collect import Group
from qexp.runs.folder import access_in_words, score_of

RESAMPLES = 5000
#: Fewer seeds than this cannot bracket even a median with 95% confidence.
FEWEST_SEEDS = 6
COLUMNS = (
    *(
        "env",
        "setting",
        "runs",
        "finished",
        "solved",
        "solved in training",
        "mean",
        "deviation",
        "best",
        "worst",
    ),
    *(
        "IQM",
        "IQM low",
        "IQM high",
        "size",
        "accuracy",
        "iterations",
        "env steps",
        "seconds",
        "access",
    ),
)


def interquartile_mean(scores: Array) -> Array:
    """Along the last axis: the mean without the best and the worst quarter."""
    cut = scores.shape[-1] // 4
    middle: Array = np.sort(scores, axis=-1)[..., cut : scores.shape[-1] - cut].mean(axis=-1)
    return middle


def mean_interval(scores: Sequence[float]) -> tuple[float, float]:
    """Student's 95% interval for the mean. One run has none."""
    from scipy import stats

    mean = float(np.mean(scores))
    margin = stats.t.ppf(0.975, len(scores) - 1) * stats.sem(scores) if np.ptp(scores) else 0
    return mean - margin, mean + margin


def summary_row(group: Group) -> Data:
    results = [record.result for record in group.finished]
    row: Data = dict.fromkeys(COLUMNS) | {
        "env": group.env,
        "setting": group.label,
        "runs": group.started,
        "finished": len(results),
    }
    if not results:
        return row
    scores = np.sort([score_of(result["test"]) for result in results])
    marks = [(result["train"]["mean"], result["test"].get("mark")) for result in results]
    accuracies = [
        result["train"]["accuracy"] for result in results if "accuracy" in result["train"]
    ]
    row |= {
        "solved": sum(bool(result["solved"]) for result in results),
        "mean": scores.mean(),
        "best": scores[-1],
        "worst": scores[0],
        "IQM": float(interquartile_mean(scores)),
        "size": np.mean([result["size"] for result in results]),
        "accuracy": np.mean(accuracies) if accuracies else None,
        "iterations": np.mean([result["iterations"] for result in results]),
        "env steps": np.mean([result["cost"]["env_steps"] for result in results]),
        "seconds": np.mean([result["cost"]["seconds"] for result in results]),
        "access": max(map(access_in_words, results), key=len) or "model-free",
    }
    if "fitness" in results[0]["train"]:
        row["solved in training"] = sum(mark is not None and mean >= mark for mean, mark in marks)
    if len(scores) > 1:
        row["deviation"] = scores.std(ddof=1)
    if len(scores) >= FEWEST_SEEDS:
        resampled = np.random.default_rng(0).choice(scores, (RESAMPLES, len(scores)))
        low, high = np.quantile(interquartile_mean(resampled), [0.025, 0.975])
        if low < high:
            row["IQM low"], row["IQM high"] = low, high
    return row


def shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 9):.4g}"
    return "" if value is None else str(value)


def as_csv(rows: list[Data]) -> str:
    def inert(value: object) -> object:
        # A spreadsheet would take such text for a formula.
        risky = isinstance(value, str) and value.lstrip()[:1] in ("=", "+", "-", "@")
        return f"'{value}" if risky else value

    text = io.StringIO()
    csv.writer(text).writerows([list(rows[0]), *(map(inert, row.values()) for row in rows)])
    return text.getvalue()


def as_markdown(rows: list[Data]) -> str:
    def cell(value: object) -> str:
        return re.sub(r"([\\|`*<>\[\]&!~]|\b_|_\b)", r"\\\1", " ".join(shown(value).split()))

    lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(cell, row.values()) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_text(rows: list[Data], columns: tuple[str, ...]) -> str:
    cells = [columns, *([shown(row[column]) for column in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)
