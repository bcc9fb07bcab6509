"""Sweep files of W&B and of Hydra's Optuna sweeper, restated in qexp's form."""

import math
from pathlib import Path
from typing import Any

import yaml

from qexp.config import overrides as typed
from qexp.core.arrays import Data
from qexp.core.errors import InputError


def refuse_foreign(content: Data, path: Path) -> None:
    """Refuse another tool's sweep file, and show its space in qexp's form.

    It is not run, because that tool's objectives and samplers mean other things.
    """
    sweeper = content["hydra"].get("sweeper") if isinstance(content.get("hydra"), dict) else None
    try:
        if "parameters" in content and "space" not in content:
            tool, space = "W&B", _from_wandb(content["parameters"])
        elif isinstance(sweeper, dict):
            tool, space = "Hydra's Optuna sweeper", _from_hydra(sweeper)
        else:
            return
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is another tool's sweep file, and part of it has no counterpart here "
            f"({error}). Write its keys under space:, as docs/sweeps.md shows."
        ) from None
    lines = yaml.safe_dump({"space": space}, default_flow_style=None, sort_keys=False)
    raise InputError(
        f"{path} is a sweep file of {tool}. Save its search space in qexp's form:\n{lines}"
    )


def _from_wandb(parameters: Data, prefix: str = "") -> Data:
    space: Data = {}
    for key, entry in parameters.items():
        if "parameters" in entry:
            space |= _from_wandb(entry["parameters"], f"{prefix}{key}.")
        elif "values" in entry or "value" in entry:
            space[prefix + key] = _choice(entry.get("values", [entry.get("value")]))
        else:
            kind, low, high = entry.get("distribution", ""), entry["min"], entry["max"]
            if kind in ("log_uniform", "q_log_uniform"):
                low, high = math.exp(low), math.exp(high)
            step = entry.get("q", 1) if kind.startswith("q_") else None
            # Where no distribution is named, or only a step, the numbers tell their type.
            whole = None if step or not kind else kind == "int_uniform"
            space[prefix + key] = _range(low, high, "log" in kind, step, whole)
    return space


def _from_hydra(sweeper: Data) -> Data:
    space: Data = {}
    for key, entry in (sweeper.get("search_space") or {}).items():
        if entry["type"] == "categorical":
            space[key] = _choice(entry["choices"])
        else:
            space[key] = _range(
                entry["low"],
                entry["high"],
                entry.get("log"),
                entry.get("step"),
                entry["type"] == "int",
            )
    for key, text in (sweeper.get("params") or {}).items():
        line = f"{key}={text}"
        override, key = typed.parse(line), typed.key_of(line)
        span: Any = override.value()
        if override.is_interval_sweep():
            space[key] = _range(span.start, span.end, "log" in span.tags)
        elif override.is_range_sweep():
            # The sweeper includes a range's end, unlike Hydra itself.
            space[key] = _range(span.start, span.stop, step=span.step)
        else:
            space[key] = _choice([typed.values(run)[key] for run in typed.expand([line])])
    return space


def _choice(values: list[Any]) -> Data:
    return {"type": "choice", "choices": list(values)}


def _range(low: Any, high: Any, log: Any = False, step: Any = None, whole: Any = None) -> Data:
    if whole is None:
        whole = {type(low), type(high), type(step or 1)} == {int}
    dimension = {"type": "int" if whole else "float", "low": low, "high": high}
    if log:
        dimension["log"] = True
    elif step and (step != 1 or not whole):
        dimension["step"] = step
    return dimension
