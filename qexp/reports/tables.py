"""The tables of settings, of runs and of their curves."""

import contextlib
import math
from typing import Any

import numpy as np

from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.reports.efficiency import Thresholds, threshold_of, to_reach
from qexp.reports.groups import Group, Record, as_override, varied_keys
from qexp.reports.statistics import (
    NO_INTERVAL,
    Interval,
    interquartile_mean,
    iqm_interval,
    mean_interval,
)
from qexp.runs.folder import RunFolder, access_in_words, score_of

COLUMNS = (
    *("env", "setting", "runs", "finished", "solved", "solved in training"),
    *("mean", "deviation", "best", "worst", "IQM", "IQM low", "IQM high"),
    *("size", "accuracy", "iterations", "env steps", "seconds", "access"),
    *("size unit", "weights", "qubits", "real steps", "episode length"),
)


def summary_row(group: Group) -> Data:
    results, scores = [record.result for record in group.finished], group.scores
    row: Data = dict.fromkeys(COLUMNS) | {
        "env": group.env,
        "setting": group.label,
        "runs": len(group.records),
        "finished": len(results),
    }
    if not results:
        return row
    # A compiled step that departs from the env gives scores of something else.
    sound = [result for result in results if "disagreement" not in result.get("simulation", {})]
    marks = [(result["train"].get("mean"), result["test"].get("mark")) for result in sound]
    accuracies = [
        result["train"]["accuracy"] for result in results if "accuracy" in result["train"]
    ]
    verdicts = [result["solved"] for result in results if result["solved"] is not None]
    row |= {
        "solved": sum(verdicts) if verdicts else None,
        "mean": scores.mean(),
        "deviation": scores.std(ddof=1) if len(scores) > 1 else None,
        "best": scores.max(),
        "worst": scores.min(),
        "IQM": float(interquartile_mean(scores)),
        "size": np.mean([result["size"] for result in results]),
        "accuracy": np.mean(accuracies) if accuracies else None,
        "iterations": np.mean([result["iterations"] for result in results]),
        "env steps": np.mean([result["cost"]["env_steps"] for result in results]),
        "seconds": np.mean([result["cost"]["seconds"] for result in results]),
        "access": group.access,
        "episode length": _mean([_episode_length(result["test"]) for result in results]),
        "size unit": results[0]["size_unit"],
    }
    needed = list(map(_resources, results))
    for key in needed[0]:
        counts = [each[key] for each in needed]
        row[key.replace("_", " ")] = None if None in counts else round(np.mean(counts), 1)
    if "fitness" in results[0]["train"]:
        row["solved in training"] = sum(
            mean >= mark for mean, mark in marks if None not in (mean, mark)
        )
    row["IQM low"], row["IQM high"] = iqm_interval([scores])
    for key in group.info_keys:
        found = [each for result in results if (each := result["test"].get("info", {}).get(key))]
        row |= {f"info {key}{suffix}": value for suffix, value in _info_cells(found).items()}
    return row


def _mean(values: list[Any]) -> float | None:
    """None if there are no values, or a run did not record its own."""
    return float(np.mean(values)) if values and None not in values else None


def _episode_length(test: Data) -> float | None:
    """The same as `test.length`, which earlier releases did not store."""
    return test["steps"] / test["episodes"] if "steps" in test else None


def _info_cells(found: list[Data]) -> Data:
    """A number of `info` at the last step, its interval, and its sum over an episode."""
    at_last_step = [each for each in found if each["mean"] is not None]
    means = [each["mean"] for each in at_last_step]
    bounds: Interval = NO_INTERVAL
    if len(means) == 1:
        # Over the one run's episodes.
        bounds = at_last_step[0]["ci95"] or NO_INTERVAL
    elif len(set(means)) > 1:
        # Equal means say nothing of how far off another run could be.
        bounds = mean_interval(means, *_likely_range(means))
    sums = [each.get("sum") for each in found]
    return {"": _mean(means), " low": bounds[0], " high": bounds[1], " sum": _mean(sums)}


def _resources(result: Data) -> Data:
    """None for what a policy does not have, or a run did not record."""
    steps = result.get("simulation", {}).get("steps")
    return {
        "weights": result["size"] if result["size_unit"] == "weights" else None,
        "qubits": result.get("qubits"),
        "real_steps": None if steps is None else steps.get("gymnasium", 0),
    }


def _likely_range(means: list[float]) -> tuple[float, float]:
    """A number of `info` is taken for a share, or a count, if every run's mean could be one."""
    if min(means) < 0:
        return -math.inf, math.inf
    return 0, 1 if max(means) <= 1 + 1e-6 else math.inf


def summary_rows(groups: list[Group]) -> list[Data]:
    """A row for each setting. All have the same columns."""
    rows = list(map(summary_row, groups)) or [dict.fromkeys(COLUMNS)]
    columns = dict.fromkeys(column for row in rows for column in row)
    return [columns | row for row in rows]


def seed_rows(groups: list[Group], thresholds: Thresholds) -> list[Data]:
    """A row for each run. All have the same columns."""
    varied = [key for key in varied_keys(groups) if "_target_" not in key and key != "env.name"]
    rows, extras = [], []
    for group in groups:
        keys = {key.removesuffix(".name"): _cell(group.setting.get(key)) for key in varied}
        for record in sorted(group.records, key=lambda record: record.seed):
            names = {"folder": record.folder, "env": group.env, "setting": group.label}
            row = names | {"seed": record.seed, "status": record.status, "test_mean": None}
            spent = to_reach(record, threshold_of(group, thresholds))
            rows.append(row | _outcome(group, record))
            rows[-1] |= {f"{key}_to_threshold": count for key, count in spent.items()}
            extras.append(keys | dict(map(_evaluated, record.evaluations)))
    columns = dict.fromkeys(column for row in rows + extras for column in row)
    return [columns | row | extra for row, extra in zip(rows, extras, strict=True)]


def curve_rows(groups: list[Group]) -> list[Data]:
    """A row for each point of each run that can be read, finished or not."""
    rows = []
    for group in groups:
        for record in sorted(group.records, key=lambda record: record.seed):
            names = {"env": group.env, "setting": group.label, "seed": record.seed}
            facts = {"status": record.status, "curve": record.kind if record.result else None}
            with contextlib.suppress(InputError):
                rows += [names | facts | row for row in RunFolder(record.path).read_metrics()]
    return rows


def _cell(value: object) -> object:
    return str(value) if isinstance(value, list) else value


def _evaluated(evaluation: Data) -> tuple[str, float]:
    words = (as_override(key, value) for key, value in evaluation["overrides"].items())
    return " ".join(["evaluate", *words]), score_of(evaluation["test"])


def _outcome(group: Group, record: Record) -> Data:
    if not (result := record.result):
        return {}
    test = result["test"]
    info = test.get("info", {})
    return {
        "test_mean": test["mean"],
        **dict(zip(("test_low", "test_high"), test["ci95"] or (None, None), strict=True)),
        "exact": test["exact"],
        "score": score_of(test),
        "test_length": _episode_length(test),
        **{f"info_{key}": found["mean"] for key, found in info.items()},
        **{f"info_{key}_sum": found.get("sum") for key, found in info.items()},
        **{key: result[key] for key in ("solved", "size", "iterations")},
        **result["cost"],
        **_resources(result),
        **{key: result[key] for key in ("jobs", "device_seconds") if key in result},
        "stopped_by": group.stopped_by(record),
        "access": access_in_words(result) or "model-free",
    }
