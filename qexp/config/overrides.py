"""Reading and writing overrides as people type them."""

import functools
import itertools
import re
from collections.abc import Iterable
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import (
    Override,
    Quote,
    QuotedString,
)
from hydra.errors import HydraException

from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.secrets import masked_overrides

MAX_RUNS = 10_000
_PATH_KEYS = ("dir", "path", "teacher", "storage", "init")


def quoted(text: object) -> str:
    """Put a text in quotes, as Hydra's override grammar wants them."""
    return str(QuotedString(str(text), Quote.single).with_quotes())


def written(value: Any) -> str:
    """Write a value in Hydra's override grammar."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(written, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{written(item)}' for key, item in value.items())}}}"
    if isinstance(value, str):
        reserved = value.lower() in ("null", "true", "false", "inf", "nan")
        return value if value.isascii() and value.isidentifier() and not reserved else quoted(value)
    return "null" if value is None else str(value).lower()


@functools.lru_cache(maxsize=4096)
def parse(text: str) -> Override:
    """Parse an override, or raise InputError if it cannot be read even with quotes added."""
    key, equals, value = text.partition("=")
    if not equals and not text.startswith("~"):
        raise InputError(f"{text} is not an override. Write key=value, as in env=acrobot.")
    spellings = [text]
    # Hydra's grammar wants quotes around accents and brackets, which the shell has taken off.
    if key.endswith(_PATH_KEYS) or not value.startswith(("[", "{", "'", '"', "range(", "choice(")):
        spellings.append(f"{key}={quoted(value)}")
    for spelling in spellings:
        try:
            return OverridesParser.create().parse_override(spelling)
        except HydraException:
            continue
    raise InputError(f"Cannot read the override {key}=... Check its brackets and quotes.")


def key_of(text: str) -> str:
    """Return an override's dotted key, without a leading + or ~."""
    return str(parse(text).key_or_group)


def group_of(text: str) -> str:
    """Return the first part of an override's key."""
    return key_of(text).split(".")[0]


def keys(overrides: Iterable[str]) -> set[str]:
    """Return the keys that some overrides set."""
    return set(map(key_of, overrides))


def within(overrides: list[str], *groups: str) -> list[str]:
    """Pick the overrides that choose one of these groups' options, or set one of its keys."""
    return [text for text in overrides if group_of(text) in groups]


def values(overrides: list[str]) -> Data:
    """Return the dotted keys with their values. An override with several is refused."""
    for text in overrides:
        refuse_sweep(text)
    return {key_of(text): parse(text).value() for text in overrides}


def without_secret(text: str) -> str:
    """Mask any secret in an override, so that names and labels may show it."""
    if parse(text).is_sweep_override() or parse(text).is_delete():
        return text
    ((key, value),) = masked_overrides(given := values([text])).items()
    return text if repr(value) == repr(given[key]) else f"{key}={written(value)}"


def refuse_sweep(text: str) -> None:
    """Raise InputError if an override lists several values."""
    if parse(text).is_sweep_override():
        decimal = re.fullmatch(r"[^=]+=-?\d+,\d+", text)
        hint = f" If that is a decimal comma, write {text.replace(',', '.')}." if decimal else ""
        raise InputError(
            f"{text} lists several values. To train a run for each, add -m on the command line "
            f"(in Python: qexp.multirun). If the commas belong to one value, put it in quotes."
            + hint
        )


def refuse_deletion(overrides: list[str]) -> None:
    """Raise InputError if an override deletes a key, which a stored config does not allow."""
    for text in overrides:
        if parse(text).is_delete():
            raise InputError(f"{text} cannot delete from a stored config. Give the key a value.")


def expand(overrides: list[str]) -> list[list[str]]:
    """List the overrides of each combination of values. Of a repeated key, the last counts."""
    choices, runs = [], 1
    for text in {key_of(text): text for text in overrides}.values():
        override = parse(text)
        options = [text]
        if override.is_sweep_override():
            if not override.is_discrete_sweep():
                raise InputError(f"{text} is not a list of values. Use range(...), or sweep=...")
            listed = itertools.islice(override.sweep_string_iterator(), MAX_RUNS + 1)
            options = [f"{override.get_key_element()}={value}" for value in listed]
        runs *= len(options)
        if not 1 <= runs <= MAX_RUNS:
            raise InputError(f"A multi-run takes 1 to {MAX_RUNS:,} runs. Change {text}.")
        choices.append(options)
    return [list(run) for run in itertools.product(*choices)]
