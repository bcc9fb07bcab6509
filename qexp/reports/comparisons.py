"""Is A better than B? On each task, and over all of them."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.reports import ranks, statistics
from qexp.reports.groups import Group, words_in
from qexp.reports.statistics import FEWEST_SEEDS, LEVEL

COLUMNS = (
    *("env", "a", "b", "seeds_a", "seeds_b", "probability_of_improvement", "low", "high"),
    *("p_value", "uncorrected_p_value", "verdict", "cautions"),
)
ALL_ENVS = "all envs"
#: With more settings than this on one task, each is compared only with the best.
MOST_SETTINGS = 20
#: Env steps that differ by a larger factor are not the same budget.
LIKE_BUDGETS = 1.1

#: One setting's groups on each of some tasks.
Side = list[Group]


def by_task(groups: list[Group]) -> list[list[Group]]:
    tasks = defaultdict(list)
    for group in groups:
        if group.finished:
            tasks[group.task].append(group)
    return list(tasks.values())


def _on_every_task(groups: list[Group]) -> dict[str, Side]:
    """Settings that were run on all tasks, if there are several. The env's keys are left out."""
    tasks, sides = by_task(groups), defaultdict(list)
    for group in itertools.chain(*tasks):
        sides[" ".join(w for w in words_in(group.label) if not w.startswith("env."))].append(group)
    everywhere = [peers[0].task for peers in tasks]
    whole = {label: side for label, side in sides.items() if [g.task for g in side] == everywhere}
    return whole if len(tasks) > 1 else {}


def aggregates(groups: list[Group]) -> list[Data]:
    """Over all tasks, with each task's worst run in the report as 0 and its best as 1."""
    everything = [np.concatenate([group.scores for group in peers]) for peers in by_task(groups)]
    rows = []
    for label, side in _on_every_task(groups).items():
        pairs = zip(side, everything, strict=True)
        strata = [(g.scores - s.min()) / np.ptp(s) if np.ptp(s) else g.scores**0 for g, s in pairs]
        iqm = float(statistics.interquartile_mean(np.concatenate(strata)))
        low, high = statistics.iqm_interval(strata)
        rows.append({"setting": label, "envs": len(side), "IQM": iqm, "low": low, "high": high})
    return sorted(rows, key=lambda row: -row["IQM"])


def compare(groups: list[Group]) -> list[Data]:
    fields = [(peers[0].env, {g.label: [g] for g in peers}) for peers in by_task(groups)]
    rows, least, count = list[Data](), [], 0
    for env, sides in [*fields, (ALL_ENVS, _on_every_task(groups))]:
        count += len(sides) * (len(sides) - 1) // 2
        for a, b in _pairs(sides):
            rows.append({"env": env, "a": a, "b": b} | _measures(sides[a], sides[b]))
            pairs = zip(sides[a], sides[b], strict=True)
            least.append(ranks.smallest_p(*((len(x.scores), len(y.scores)) for x, y in pairs)))
    corrected = statistics.holm([row["uncorrected_p_value"] for row in rows], count)
    for row, p_value, smallest in zip(rows, corrected, least, strict=True):
        few = min(row["seeds_a"], row["seeds_b"]) < FEWEST_SEEDS
        if p_value <= LEVEL:
            verdict = f"{'a' if row['probability_of_improvement'] > 0.5 else 'b'} is better"
        else:
            verdict = "too few seeds" if few or smallest * count > LEVEL else "no clear difference"
        row |= {"p_value": p_value, "verdict": verdict}
    return [{column: row[column] for column in COLUMNS} for row in rows]


def _pairs(sides: dict[str, Side]) -> list[tuple[str, str]]:
    if len(sides) <= MOST_SETTINGS:
        return list(itertools.combinations(sides, 2))
    best = max(sides, key=lambda label: sum(scores.mean() for scores in _scores(sides[label])))
    return [(best, other) for other in sides if other != best]


def _scores(side: Side) -> list[Array]:
    return [group.scores for group in side]


def _measures(first: Side, second: Side) -> Data:
    a, b = _scores(first), _scores(second)
    low, high = statistics.improvement_interval(a, b)
    cautions = {note for pair in zip(first, second, strict=True) for note in _cautions(*pair)}
    return {
        "seeds_a": min(map(len, a)),
        "seeds_b": min(map(len, b)),
        "probability_of_improvement": statistics.improvement(a, b),
        "low": low,
        "high": high,
        "uncorrected_p_value": ranks.p_value(a, b),
        "cautions": "; ".join(sorted(cautions)),
    }


def _cautions(a: Group, b: Group) -> Iterator[str]:
    budgets = [[g.setting.get(f"budget.{key}") for key in ("env_steps", "seconds")] for g in (a, b)]
    same_start = a.setting.get("init") == b.setting.get("init")
    if not (budgets[0] == budgets[1] and any(budgets[0]) and same_start):
        fewer, more = sorted(np.mean([r.total_env_steps for r in g.results]) for g in (a, b))
        if budgets[0] != budgets[1] or more > LIKE_BUDGETS * fewer:
            yield "budgets differ"
    if a.access != b.access:
        yield "access to the model differs"
    for group in (a, b):
        if np.mean([result.stopped_by == "early_stop" for result in group.results]) >= 0.5:
            yield "early stopping bunches the scores at the reward threshold"
        if len(group.finished) < len(group.records):
            yield "some runs have no score"
        if len(group.finished) < FEWEST_SEEDS:
            yield f"too few seeds: use {FEWEST_SEEDS} at the least, and better 10"


def in_words(row: Data) -> str:
    """Say what a row of `compare` found, with the better setting first."""
    a, b, probability = row["a"], row["b"], row["probability_of_improvement"]
    if row["verdict"] == "b is better":
        a, b, probability = b, a, 1 - probability
    claim = f"{a} beats {b}" if "better" in row["verdict"] else f"{a} and {b}: {row['verdict']}"
    evidence = f"probability of improvement {probability:.2f}, p = {row['p_value']:.2g}"
    return f"{row['env']}: {claim} ({evidence})"
