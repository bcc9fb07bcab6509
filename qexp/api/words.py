"""Overrides as Python gives them, turned into the command line's words."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qexp.core.errors import InputError
from qexp.core.fingerprint import fingerprint
from qexp.core.given import keep

Overrides = Mapping[str, Any] | Sequence[str]
Folder = str | os.PathLike[str]
#: The keys whose value may be an object, and the name of its class.
_OBJECT_KEYS = {
    "backend.noise_model": "NoiseModel",
    "teacher.backend.noise_model": "NoiseModel",
    "env.path": "DataFrame",
}


def path_of(folder: Folder | None) -> Path | None:
    """Turn an optional folder argument into a path."""
    return Path(folder).expanduser() if folder else None


def words_of(overrides: Overrides) -> list[str]:
    """Turn a dict, nested or with dotted keys, into overrides, or check a list of them."""
    if isinstance(overrides, Mapping):
        return [f"{key}={_written(key, value)}" for key, value in _entries(overrides, "")]
    if isinstance(overrides, Iterable) and not isinstance(overrides, str):
        words = list(overrides)
        if all(isinstance(word, str) for word in words):
            return words
    example = overrides.split() if isinstance(overrides, str) else ["env=acrobot"]
    raise InputError(
        f"Give the overrides as a list of words, as in {example!r}, or as a dict, as in "
        '{"env": "acrobot"}.'
    )


def varying_words(vary: Mapping[str, Iterable[Any]]) -> list[str]:
    """Write an override for each key, which lists its values."""
    words = []
    for key, values in _entries(vary, ""):
        # One DataFrame would be taken for a list of its columns' names.
        is_one = isinstance(values, str) or hasattr(values, "columns")
        if is_one or not isinstance(values, Iterable) or not (listed := list(values)):
            raise InputError(f'vary needs a list of values for {key}, as in "seed": range(5).')
        words.append(f"{key}={','.join(_written(key, value) for value in listed)}")
    return words


def _entries(nested: Mapping[str, Any], prefix: str) -> Iterable[tuple[str, Any]]:
    for key, value in nested.items():
        # A dotted key is text, so a dict with other keys is written whole.
        if isinstance(value, Mapping) and value and all(isinstance(name, str) for name in value):
            yield from _entries(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _written(key: str, value: Any) -> str:
    from qexp.config.overrides import parse, written

    if isinstance(value, range):
        raise InputError(
            f"{key} is given a range. For a run with each value, use "
            f"qexp.multirun(..., vary={{{key!r}: {value}}}). For one list, write list({value})."
        )
    text = written(plain := _plain(key, value))
    with contextlib.suppress(InputError):
        if (
            "{" not in text
            or isinstance(plain, str)
            or repr(parse(f"{key}={text}").value()) == repr(plain)
        ):
            return text
    raise InputError(
        f"{key} holds a dict whose keys an override cannot express. Use numbers or plain words as "
        "keys, or put the dict in an option's YAML file."
    )


def _plain(key: str, value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple):
        return [_plain(key, item) for item in value]
    if isinstance(value, Mapping):
        return {
            name.item() if isinstance(name, np.generic) else name: _plain(key, item)
            for name, item in value.items()
        }
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if kind := _OBJECT_KEYS.get(key):
        if kind not in (base.__name__ for base in type(value).__mro__):
            raise InputError(f"{key} is given a {type(value).__name__}. Give it text or a {kind}.")
        return keep(value, fingerprint(value))
    raise InputError(
        f"{key} is given a {type(value).__name__}, but a config holds only numbers, text, lists "
        "and dicts. Pass an env or a circuit as the argument env= or circuit=, and name a run by "
        "its path."
    )
