"""Putting overrides into plain words, for a figure's legend or a paper's table."""

import re
from pathlib import Path

import yaml

_WORDS = yaml.safe_load(Path(__file__).with_name("words.yaml").read_bytes())
_OPTIONS: dict[str, dict[str, str]] = _WORDS["options"]
_ENVS: dict[str, str] = _WORDS["envs"]


def plain_env(name: str) -> str:
    """Name an env, as in "CartPole" for cartpole."""
    is_key = re.fullmatch(r"[a-z][a-z0-9_]*", name)
    return _ENVS.get(name, name.replace("_", " ").capitalize() if is_key else name)


def plain_key(key: str) -> str:
    """Name a dotted key, as in "hidden units" for policy.hidden."""
    *places, last = key.split(".")
    kept = (
        places[-1:]
        if last == "version"
        else [each for each in places if each not in _WORDS["places"]]
    )
    return " ".join([*kept, _WORDS["keys"].get(last, last)]).replace("_", " ")


def plain_value(key: str, value: str) -> str:
    """Name a value of `key`, as in "CMA-ES" for the optimizer cmaes."""
    if key.endswith(("circuit", "id", "noise_model")):
        return value.rpartition(":")[2].removeprefix("python/")
    return plain_env(value) if key == "env" else _OPTIONS.get(key, {}).get(value, value)


def plain_word(word: str) -> str:
    """Put one override into words, as in "3 layers", or take a remark out of its brackets."""
    key, equals, value = word.partition("=")
    if not equals:
        return word.strip("()")
    owner, _, rest = key.partition(".")
    if owner in ("training", "teacher") and rest:
        lead = "trained with" if owner == "training" else "taught with"
        return f"{lead} {plain_word(f'{rest}={value}')}"
    if key == "policy" or value in _OPTIONS.get(key, {}):
        return plain_value(key, value)
    name = plain_key(key)
    if key in _WORDS["groups"]:
        return f"{'no' if value == 'none' else value.replace('_', ' ')} {name}"
    if key == "policy.circuit":
        return "shipped circuit" if value == "null" else plain_value(key, value)
    if value in ("true", "false", "null"):
        return name if value == "true" else f"no {name}"
    if value.isdecimal() and name.endswith("s") and not name.endswith(("ss", "bias")):
        return f"{int(value):,} {name.removesuffix('s') if value == '1' else name}"
    return f"{name} {plain_value(key, value)}"
