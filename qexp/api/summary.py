"""A run's result in words, as the command line prints it."""

import math
from collections.abc import Iterator
from pathlib import Path

from qexp.api.shown import short
from qexp.core.arrays import Data
from qexp.core.results import Evaluation, FinishedResult, Fit, InfoScore, Score, Scored, TwinRecord
from qexp.policies.protocols import HasReadingGuide
from qexp.runs.stored import StoredRun

_PATHS = {
    "twin": "compiled twin",
    "table": "transition table",
    "rows": "the table itself",
    "gymnasium": "Gymnasium",
}
_BASELINES = {"mean": "the mean", "linear": "a linear fit"}


def summary_lines(run: StoredRun) -> Iterator[str]:
    """Yield the lines that give a run's policy, its training, its score and its cost."""
    result = run.record
    if isinstance(result, FinishedResult):
        size = f"{result.size_unit}: {result.size}"
        yield f"Policy:  {result.policy} after {result.iterations} iterations, {size}"
        yield from (f"  {line}" for line in run.policy.describe())
        if isinstance(run.policy, HasReadingGuide):
            yield from (f"  ({line})" for line in run.policy.reading_guide())
        yield from _training_lines(result)
        yield from _test_lines(result)
    else:
        yield f"Status:  {result.status} after {result.iterations} iterations"
        if result.error:
            yield f"Reason:  {result.error}"
    yield f"Folder:  {short(run.path)}"


def score_lines(evaluation: Data) -> Iterator[str]:
    """Return the lines that give the score and the cost in a file of evaluations/."""
    return _test_lines(Evaluation(**evaluation))


def _training_lines(result: FinishedResult) -> Iterator[str]:
    init, train, simulation = result.init, result.train, result.simulation
    if init.run:
        yield f"Start:   {short(Path(init.run))}, after {init.env_steps:,} env steps of its own"
    elif init.rules:
        yield f"Start:   {short(Path(init.rules))}"
    for earlier in result.earlier:
        yield (
            f"Earlier: {earlier.test.value:.5g} after {earlier.iterations} iterations, "
            f"kept in {earlier.folder}"
        )
    if train.r2 is not None:
        yield f"Teacher: is followed with R² {train.r2:.3g} on the samples{_teacher_score(result)}"
    elif train.accuracy is not None:
        yield f"Teacher: agrees on {train.accuracy:.2%} of the samples{_teacher_score(result)}"
    if train.note:
        yield f"Trained: {train.note}"
    if simulation.steps:
        yield f"Path:    {_PATHS[simulation.path]}, since {simulation.reason}"
    if train.twin:
        yield from _twin_lines(train.twin)
    if result.access:
        yield f"Access:  not model-free, since training {result.access_in_words}"
    if str(result.stopped_by).startswith("budget"):
        yield f"Stopped: at {result.stopped_by}"
    elif result.stopped_by == "callback":
        yield "Stopped: by the callback, and resume goes on from here"
    elif result.stopped_by == "iterations" and result.iterations and result.solved is False:
        yield "Stopped: at optimizer.iterations, which qexp resume can raise"
    took_real_steps = simulation.path == "gymnasium" and result.twin == "auto"
    if took_real_steps and result.iterations and not result.solved:
        yield "Hint:    twin=learned often gets further on the same number of real steps"


def _teacher_score(result: FinishedResult) -> str:
    if not (teacher := result.teacher):
        return ""
    own_steps = "" if teacher.counted else f" after {teacher.env_steps:,} env steps of its own"
    return f", and scores {teacher.score:.5g}{own_steps}"


def _twin_lines(twin: TwinRecord) -> Iterator[str]:
    if twin.rounds:
        last, later = twin.rounds[-1], twin.rounds[len(twin.rounds) // 2 :]
        error = sum(abs(each.predicted - each.real) for each in later) / len(later)
        yield (
            f"Twin:    predicted {last.predicted:.4g} for its last policy, and {last.episodes} "
            f"real {_noun('episode', last.episodes)} gave {last.real:.4g}; over the later rounds "
            f"it was off by {error:.3g}"
        )
    if twin.fell_back:
        yield "Twin:    it kept promising too much, so training went on with real steps"


def _test_lines(scored: Scored) -> Iterator[str]:
    test = scored.test
    interval = _interval(test.ci95) if test.ci95 else "no interval"
    episodes = f"{test.episodes} {_noun('episode', test.episodes)}"
    yield f"Test:    {test.mean:.5g} ({interval}, {episodes})"
    if test.majority_share is not None:
        yield (
            f"Classes: the most common is {test.majority_share:.3g} of the test; balanced "
            f"accuracy {test.balanced_accuracy:.3g}"
        )
    elif test.rmse is not None:
        yield f"Fit:     {_fit_in_words(test)}"
        for name, fit in test.baselines.items():
            yield f"         {_fit_in_words(fit)} for {_BASELINES.get(name, name)}"
    elif test.length:
        yield f"Length:  {test.length:.5g} {_noun('step', test.length)} in an episode, on average"
    for key, info in test.info.items():
        yield f"Info:    {key} {'; '.join(_info_in_words(info, test.episodes))}"
    for note in scored.table_notes:
        yield f"Table:   {note}"
    if scored.as_written is not None:
        yield f"Written: {scored.as_written:.5g} if the rules are followed as written"
    if test.exact is not None:
        optimum = "" if test.optimum is None else f" (optimum {test.optimum:.5g})"
        yield f"Exact:   {test.exact:.5g}{optimum}"
    yield f"Solved:  {_verdict(scored)}"
    yield f"Cost:    {_cost_in_words(scored)}"
    if scored.device_seconds is not None:
        yield f"Device:  {scored.jobs:,} jobs, {scored.device_seconds:.4g} seconds"
    if circuit := scored.circuit:
        yield (
            f"Circuit: depth {circuit.depth}, {circuit.two_qubit_gates} two-qubit gates "
            "after transpiling"
        )


def _verdict(scored: Scored) -> str:
    threshold, note = scored.test.reward_threshold, scored.test.threshold_note
    if threshold is None:
        reason = f"unknown: {note}" if note else "this env has no reward threshold"
        return f"{reason} (set env.solved)"
    origin = f", from the optimum; {note}" if note else ""
    return f"{'yes' if scored.solved else 'no'} (the reward threshold is {threshold:.5g}{origin})"


def _noun(singular: str, count: float) -> str:
    return singular if count == 1 else f"{singular}s"


def _interval(ends: list[float]) -> str:
    return "95% interval {:.5g} to {:.5g}".format(*ends)


def _fit_in_words(fit: Fit | Score) -> str:
    # Adding zero turns -0.0 into 0.0.
    r2 = "undefined" if fit.r2 is None else f"{round(fit.r2, 3) + 0.0:.3f}"
    return f"R² {r2}, typical error {float(format(fit.rmse, '.3g')):,.12g}"


def _info_in_words(info: InfoScore, episodes: int) -> Iterator[str]:
    if info.mean is not None:
        words = f"{info.mean:.5g} at the last step"
        if info.episodes < episodes:
            words += f", in the {info.episodes} of {episodes} episodes that gave it"
        yield f"{words} ({_interval(info.ci95)})" if info.ci95 else words
    # The sum of a number that only the last step gives would repeat it.
    if info.sum is not None and (info.mean is None or not math.isclose(info.sum, info.mean)):
        yield f"{info.sum:.5g} summed over an episode"


def _cost_in_words(scored: Scored) -> str:
    """List the env steps, even if there were none, and then every other count above zero."""
    cost = scored.cost.as_data()
    del cost["seconds"]
    training = {key: cost.pop(key) for key in ("env_steps", "curve_steps") if key in cost}
    # An evaluation's env steps are those of its test.
    counts = {} if isinstance(scored, Evaluation) else training
    counts |= {"test_steps": scored.test.steps} | {key: n for key, n in cost.items() if n}
    words = ", ".join(f"{count:,} {key.replace('_', ' ')}" for key, count in counts.items())
    return f"{words}, {scored.cost.seconds:.1f} s"
