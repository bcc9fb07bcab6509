"""Sample efficiency: what it cost each run, and each setting, to reach a threshold."""

import math

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.errors import InputError, suggest
from qexp.core.results import CURVES
from qexp.reports.groups import VALIDATION, Finished, Group
from qexp.reports.statistics import median_interval

COUNTS = ("env_steps", "circuits", "device_seconds")
#: The threshold for each env's name. The empty name stands for all other envs.
Thresholds = dict[str, float]
#: The share of the seeds that must be at the threshold, for sample complexity.
USUAL_SHARE = 0.8


def parse_thresholds(texts: list[str], groups: list[Group]) -> Thresholds:
    """Read the values of `--threshold`, such as "475" or "cartpole=475"."""
    thresholds, envs = {}, {group.env for group in groups}
    for env, _, number in (text.rpartition("=") for text in texts):
        try:
            thresholds[env] = float(number)
        except ValueError:
            raise InputError(
                f"--threshold takes a number, as in 475 or cartpole=475, and not {number}."
            ) from None
        if env and env not in envs:
            raise InputError(f"--threshold names {env}, which no run has. {suggest(env, envs)}")
    return thresholds


def threshold_of(group: Group, thresholds: Thresholds) -> float | None:
    """Return the threshold that the user gave for a group's env, or else its reward threshold."""
    return thresholds.get(group.env, thresholds.get("", group.reward_threshold))


def _is_refuted(record: Finished, threshold: float) -> bool:
    """Tell whether the run's curve cannot be believed, so that none of its points counts."""
    if record.result.simulation.disagreement:
        # Its curve was played in a compiled step that departs from the env.
        return True
    test = record.result.test
    highest = test.value
    if test.exact is None and test.ci95:
        highest = test.ci95[1]
    elif test.exact is None and test.episodes == 1:
        highest = math.inf
    return bool(highest < threshold <= record.curve[VALIDATION][-1])


def _at_threshold(record: Finished, threshold: float) -> Array:
    """Tell for each point of the run's curve whether it is at or above the threshold."""
    above: Array = record.curve[VALIDATION] >= threshold
    return np.zeros_like(above) if _is_refuted(record, threshold) else above


def _counts(record: Finished) -> dict[str, Array]:
    """Return what the run had spent at each point, with the env steps of its `init`."""
    curve, before = record.curve, record.result.init.env_steps
    counts = curve | {"env_steps": curve["env_steps"] + before}
    if "device_circuits" in curve:
        # On `exact`, the circuits that count are those that a device would have run.
        counts["circuits"] = curve["device_circuits"]
    return {key: counts[key] for key in COUNTS if key in counts}


def to_reach(record: Finished, threshold: float | None) -> dict[str, float]:
    """Return the run's counts at the point from which its curve stays at the threshold.

    They are infinite for a run that ends below it, on its curve or clearly in its test.
    """
    if threshold is None or not record.curve:
        return {}
    below = np.flatnonzero(~_at_threshold(record, threshold))
    first = below[-1] + 1 if len(below) else 0
    return {key: float(np.append(each, math.inf)[first]) for key, each in _counts(record).items()}


def sample_complexity(records: list[Finished], threshold: float, share: float) -> float:
    """Estimate a setting's sample complexity, which is always finite.

    This is the estimator of Meyer et al., "Benchmarking Quantum Reinforcement Learning", 2025.
    It counts the validations at which less than `share` of the runs are at the threshold, and
    multiplies by the interval between two. That needs runs that are validated together, at equal
    intervals. Otherwise each validation holds until the run's next, and the steps at which too
    few runs are at the threshold are added up, from 0 to the end of the longest run.

    Args:
        records: The finished runs of one setting, each with a curve.
        threshold: The validation return to reach.
        share: The share of the runs, which is their delta: above 0 and at most 1.

    Returns:
        A number of env steps.
    """
    own_steps = [_counts(record)["env_steps"] for record in records]
    steps = np.unique(np.concatenate(own_steps))
    intervals = np.diff(steps)
    if len(set(intervals)) == 1 and steps[0] in (0, intervals[0]):
        intervals = np.append(intervals, intervals[0])
    else:
        steps = np.union1d(0, steps)
        intervals = np.diff(steps, append=steps[-1])
    # Before its first validation, a run is not known to be at the threshold.
    above = [
        np.append(False, _at_threshold(record, threshold))[np.searchsorted(own, steps, "right")]
        for record, own in zip(records, own_steps, strict=True)
    ]
    return float(intervals[np.mean(above, axis=0) < share].sum())


def efficiency(groups: list[Group], thresholds: Thresholds, share: float) -> list[Data]:
    """Return the rows of efficiency.csv: one for each setting that has curves and a threshold."""
    if not 0 < share <= 1:
        raise InputError(f"--share {share:g} is no share of the seeds. Give one such as 0.8.")
    rows = []
    for group in groups:
        threshold = threshold_of(group, thresholds)
        records = [record for record in group.finished if record.curve]
        if threshold is None or not records:
            continue
        spent = [to_reach(record, threshold) for record in records]
        reached = sum(each["env_steps"] < math.inf for each in spent)
        row = {"env": group.env, "setting": group.label, "threshold": threshold}
        row |= {"runs": len(spent), "reached": reached}
        for key in COUNTS:
            known = [each[key] for each in spent if key in each]
            median = low = high = None
            if len(known) == len(spent):
                median, (low, high) = median_interval(known)
            row |= {key: median, f"{key}_low": low, f"{key}_high": high}
        complexity = sample_complexity(records, threshold, share)
        kinds = " or ".join(sorted({CURVES[result.curve] for result in group.results}))
        rows.append(row | {"share": share, "sample_complexity": complexity, "curve": kinds})
    return rows
