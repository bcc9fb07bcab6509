"""Comparing settings: is a better than b, on each task and over all of them?"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.reports import ranks, statistics
from qexp.reports.groups import Group, grouped, words_in
from qexp.reports.statistics import FEWEST_SEEDS, LEVEL

ALL_ENVS = "all envs"
#: With more settings than this on one task, each is compared only with the best.
MOST_SETTINGS = 20
#: Env steps that differ by a larger factor are not the same budget.
LIKE_BUDGETS = 1.1

#: One setting's group on each of some tasks.
Side = list[Group]
#: One setting's scores on each of some tasks, each an array over the seeds.
Scores = Sequence[Array]


def by_task(groups: list[Group]) -> list[list[Group]]:
    """Partition the groups that have scores into those whose scores can be compared."""
    scored = [group for group in groups if group.finished]
    return list(grouped(scored, lambda group: group.task).values())


def _on_every_task(tasks: list[list[Group]]) -> dict[str, Side]:
    """Return the settings that ran on all of several tasks, by their labels without env keys."""
    if len(tasks) < 2:
        return {}
    sides = grouped(itertools.chain(*tasks), _label_without_env)
    everywhere = [peers[0].task for peers in tasks]
    return {label: side for label, side in sides.items() if [g.task for g in side] == everywhere}


def _label_without_env(group: Group) -> str:
    return " ".join(word for word in words_in(group.label) if not word.startswith("env."))


def aggregates(groups: list[Group]) -> list[Data]:
    """Return each setting's IQM over all tasks, with a task's worst run as 0 and its best as 1."""
    tasks = by_task(groups)
    everything = [np.concatenate(_scores(peers)) for peers in tasks]
    rows = []
    for label, side in _on_every_task(tasks).items():
        strata = list(map(_normalised, _scores(side), everything))
        iqm = float(statistics.interquartile_mean(np.concatenate(strata)))
        low, high = statistics.iqm_interval(strata)
        rows.append({"setting": label, "envs": len(side), "IQM": iqm, "low": low, "high": high})
    return sorted(rows, key=lambda row: -row["IQM"])


def _normalised(scores: Array, everyone: Array) -> Array:
    width = np.ptp(everyone)
    return (scores - everyone.min()) / width if width else np.ones_like(scores)


def compare_scores(pairs: Sequence[tuple[Scores, Scores]], count: int) -> list[Data]:
    """Test, for each pair of settings, whether one tends to score more than the other.

    Args:
        pairs: The scores of settings a and b, on the same tasks in the same order.
        count: The number of comparisons that Holm's method corrects for. It is more than the
            number of pairs if those were picked by their scores.

    Returns:
        For each pair, comparisons.csv's columns from `seeds_a` to `verdict`. The verdict is
        "a is better", "b is better", "no clear difference" or "too few seeds".
    """
    uncorrected, rows = [ranks.p_value(a, b) for a, b in pairs], []
    corrected = statistics.holm(uncorrected, count)
    for (a, b), p_value, uncorrected_p_value in zip(pairs, corrected, uncorrected, strict=True):
        runs_a, runs_b = tuple(map(len, a)), tuple(map(len, b))
        probability = statistics.improvement(a, b)
        low, high = statistics.improvement_interval(a, b)
        smallest_p = ranks.smallest_p(runs_a, runs_b)
        if p_value <= LEVEL:
            verdict = "a is better" if probability > 0.5 else "b is better"
        elif min(runs_a + runs_b) < FEWEST_SEEDS or smallest_p * count > LEVEL:
            verdict = "too few seeds"
        else:
            verdict = "no clear difference"
        rows.append(
            {
                "seeds_a": min(runs_a),
                "seeds_b": min(runs_b),
                "probability_of_improvement": probability,
                "low": low,
                "high": high,
                "p_value": p_value,
                "uncorrected_p_value": uncorrected_p_value,
                "verdict": verdict,
            }
        )
    return rows


def compare(groups: list[Group]) -> list[Data]:
    """Return comparisons.csv's row for each pair of settings, on each task and over all tasks."""
    tasks = by_task(groups)
    contests = [(peers[0].env, {group.label: [group] for group in peers}) for peers in tasks]
    names, pairs, count = [], [], 0
    for env, sides in [*contests, (ALL_ENVS, _on_every_task(tasks))]:
        count += math.comb(len(sides), 2)
        for a, b in _pairs(sides):
            names.append({"env": env, "a": a, "b": b})
            pairs.append((sides[a], sides[b]))
    tests = compare_scores([(_scores(a), _scores(b)) for a, b in pairs], count)
    return [
        name | test | {"cautions": "; ".join(sorted(set().union(*map(_cautions, a, b))))}
        for name, test, (a, b) in zip(names, tests, pairs, strict=True)
    ]


def _pairs(sides: dict[str, Side]) -> list[tuple[str, str]]:
    """Return all pairs of settings or, if there are too many, the best with each other one."""
    if len(sides) <= MOST_SETTINGS:
        return list(itertools.combinations(sides, 2))
    best = max(sides, key=lambda label: sum(scores.mean() for scores in _scores(sides[label])))
    return [(best, other) for other in sides if other != best]


def _scores(side: Side) -> list[Array]:
    return [group.scores for group in side]


def _cautions(a: Group, b: Group) -> Iterator[str]:
    """Yield the reasons why a comparison on one task may mislead."""
    same_start = a.setting.get("init") == b.setting.get("init")
    if not (a.budgets == b.budgets and any(a.budgets) and same_start):
        fewer, more = sorted(np.mean([r.total_env_steps for r in g.results]) for g in (a, b))
        if a.budgets != b.budgets or more > LIKE_BUDGETS * fewer:
            yield "budgets differ"
    if a.access != b.access:
        yield "access to the model differs"
    for group in (a, b):
        if np.mean([result.stopped_by == "early_stop" for result in group.results]) >= 0.5:
            yield "early stopping bunches the scores at the reward threshold"
        if any(result.stopped_by == "budget.cutoff" for result in group.results):
            yield "budget.cutoff ended some runs before their steps were spent"
        if len(group.finished) < len(group.records):
            yield "some runs have no score"
        if len(group.finished) < FEWEST_SEEDS:
            yield f"too few seeds: use {FEWEST_SEEDS} at the least, and better 10"
