"""A run's result in words."""

import math
from collections.abc import Iterator
from pathlib import Path

from qexp.api.shown import short
from qexp.core.arrays import Data
from qexp.policies.protocols import HasReadingGuide
from qexp.runs.folder import access_in_words, score_of
from qexp.runs.stored import StoredRun

_PATHS = {
    "twin": "compiled twin",
    "table": "transition table",
    "rows": "the table itself",
    "gymnasium": "Gymnasium",
}
_STEPS_OF_TRAINING = "env_steps", "curve_steps"


def _fit_in_words(fit: Data) -> str:
    share = "undefined" if fit["r2"] is None else f"{round(fit['r2'], 3) + 0.0:.3f}"
    return f"R² {share}, typical error {float(format(fit['rmse'], '.3g')):,.12g}"


def _info_in_words(found: Data, episodes: int) -> str:
    parts, last = [], found["mean"]
    if last is not None:
        words = f"{last:.5g} at the last step"
        if found["episodes"] < episodes:
            words += f", in the {found['episodes']} of {episodes} episodes that gave it"
        if found["ci95"]:
            words += " (95% interval {:.5g} to {:.5g})".format(*found["ci95"])
        parts.append(words)
    # The sum of a number that only the last step gives would repeat it.
    if "sum" in found and (last is None or not math.isclose(found["sum"], last)):
        parts.append(f"{found['sum']:.5g} summed over an episode")
    return "; ".join(parts)


def _cost_in_words(result: Data) -> str:
    cost, steps = result["cost"], {"test_steps": result["test"]["steps"]}
    # An evaluation's env steps are those of its test.
    if "train" in result:
        steps = {key: cost[key] for key in _STEPS_OF_TRAINING if key in cost} | steps
    others = {
        key: n for key, n in cost.items() if n and key not in (*_STEPS_OF_TRAINING, "seconds")
    }
    counts = [f"{count:,} {key.replace('_', ' ')}" for key, count in (steps | others).items()]
    return ", ".join([*counts, f"{cost['seconds']:.1f} s"])


def score_lines(result: Data) -> list[str]:
    test = result["test"]
    interval = (
        "95% interval {:.5g} to {:.5g}".format(*test["ci95"]) if test["ci95"] else "no interval"
    )
    episodes = f"{test['episodes']} episode{'s' * (test['episodes'] > 1)}"
    lines = [f"Test:    {test['mean']:.5g} ({interval}, {episodes})"]
    if not {"majority_share", "rmse"} & test.keys():
        length = test["steps"] / test["episodes"]
        lines.append(f"Length:  {length:.5g} step{'s' * (length != 1)} in an episode, on average")
    for key, found in test.get("info", {}).items():
        lines.append(f"Info:    {key} {_info_in_words(found, test['episodes'])}")
    if "majority_share" in test:
        lines.append(
            f"Classes: the most common is {test['majority_share']:.3g} of the test; balanced "
            f"accuracy {test['balanced_accuracy']:.3g}"
        )
    if "rmse" in test:
        lines.append(f"Fit:     {_fit_in_words(test)}")
        for name, words in (("mean", "the mean"), ("linear", "a linear fit")):
            if fit := test.get("baselines", {}).get(name):
                lines.append(f"         {_fit_in_words(fit)} for {words}")
    lines += [f"Table:   {note}" for note in result.get("table_notes", [])]
    if "as_written" in result:
        lines.append(f"Written: {result['as_written']:.5g} if the rules are followed as written")
    if test["exact"] is not None:
        optimum = f" (optimum {test['optimum']:.5g})" if "optimum" in test else ""
        lines.append(f"Exact:   {test['exact']:.5g}{optimum}")
    note = test.get("mark_note")
    if test["mark"] is None:
        lines.append(
            f"Solved:  {f'unknown: {note}' if note else 'this env has no mark'} (set env.solved)"
        )
    else:
        mark = f"the mark is {test['mark']:.5g}{f', from the optimum; {note}' if note else ''}"
        lines.append(f"Solved:  {'yes' if result['solved'] else 'no'} ({mark})")
    lines.append(f"Cost:    {_cost_in_words(result)}")
    if "device_seconds" in result:
        lines.append(f"Device:  {result['jobs']:,} jobs, {result['device_seconds']:.4g} seconds")
    if circuit := result.get("circuit"):
        lines.append(
            f"Circuit: depth {circuit['depth']}, {circuit['two_qubit_gates']} two-qubit gates "
            "after transpiling"
        )
    return lines


def summary_lines(run: StoredRun) -> Iterator[str]:
    result = run.result
    if result["status"] == "finished":
        size = f"{result['size_unit']}: {result['size']}"
        yield f"Policy:  {result['policy']} after {result['iterations']} iterations, {size}"
        yield from (f"  {line}" for line in run.policy.describe())
        if isinstance(run.policy, HasReadingGuide):
            yield from (f"  ({line})" for line in run.policy.reading_guide())
        yield from _training_lines(result)
        yield from score_lines(result)
    else:
        yield f"Status:  {result['status']} after {result['iterations']} iterations"
        yield from [f"Reason:  {result['error']}"] if "error" in result else []
    yield f"Folder:  {short(run.path)}"


def _training_lines(result: Data) -> Iterator[str]:
    if init := result.get("init"):
        own = f", after {init['env_steps']:,} env steps of its own" if "run" in init else ""
        yield f"Start:   {short(Path(init.get('run') or init['rules']))}{own}"
    for earlier in result.get("earlier", []):
        score, iterations = score_of(earlier["test"]), earlier["iterations"]
        yield f"Earlier: {score:.5g} after {iterations} iterations, kept in {earlier['folder']}"
    if {"accuracy", "r2"} & (train := result["train"]).keys():
        if "r2" in train:
            line = f"Teacher: is followed with R² {train['r2']:.3g} on the samples"
        else:
            line = f"Teacher: agrees on {train['accuracy']:.2%} of the samples"
        if teacher := result.get("teacher"):
            line += f", and scores {teacher['score']:.5g}"
            if not teacher["counted"]:
                line += f" after {teacher['env_steps']:,} env steps of its own"
        yield line
    if note := train.get("note"):
        yield f"Trained: {note}"
    if (simulation := result.get("simulation")) and simulation["steps"]:
        yield f"Path:    {_PATHS[simulation['path']]}, since {simulation['reason']}"
    if twin := result["train"].get("twin"):
        yield from _twin_lines(twin)
    if access := access_in_words(result):
        yield f"Access:  not model-free, since training {access}"
    if str(cause := result.get("stopped_by")).startswith("budget"):
        yield f"Stopped: at {cause}"
    elif cause == "callback":
        yield "Stopped: by the callback, and resume goes on from here"
    elif cause == "iterations" and result["iterations"] and result["solved"] is False:
        yield "Stopped: at optimizer.iterations, which qexp resume can raise"
    is_slow = simulation and simulation["path"] == "gymnasium" and result.get("twin") == "auto"
    if is_slow and result["iterations"] and not result["solved"]:
        yield "Hint:    twin=learned often gets further on the same number of real steps"


def _twin_lines(twin: Data) -> Iterator[str]:
    if rounds := twin["rounds"]:
        last, later = rounds[-1], rounds[len(rounds) // 2 :]
        miss = sum(abs(each["predicted"] - each["real"]) for each in later) / len(later)
        episodes = f"{last['episodes']} real episode{'s' * (last['episodes'] > 1)}"
        yield (
            f"Twin:    predicted {last['predicted']:.4g} for its last policy, and {episodes} gave "
            f"{last['real']:.4g}; over the later rounds it was off by {miss:.3g}"
        )
    if twin["fell_back"]:
        yield "Twin:    it kept promising too much, so training went on with real steps"
