"""Turning what an earlier release stored into what today's code reads.

The steps are in migrations/. A new key needs none if its default does what was done without it.
"""

import contextlib
import copy
import functools
import importlib
import pkgutil
from collections.abc import Callable
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.documents import damaged
from qexp.core.errors import InputError, describe
from qexp.core.secrets import with_references
from qexp.runs import migrations


@functools.cache
def _steps(kind: migrations.Kind, stored_format: int) -> list[Callable[..., None]]:
    for module in pkgutil.iter_modules(migrations.__path__):
        importlib.import_module(f"{migrations.__name__}.{module.name}")
    steps = sorted(migrations.STEPS[kind], key=lambda pair: (pair[0], pair[1].__module__))
    return [step for to, step in steps if stored_format < to]


def _apply(kind: migrations.Kind, path: Path, data: Data, *context: Data) -> Data:
    try:
        for step in _steps(kind, 1 if kind == "settings" else data["format"]):
            step(data, *context)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise damaged(path, describe(error)) from None
    return data


def settings(path: Path, stored: Data) -> Data:
    """Return a copy of a run's or a study's config from `path`, with today's classes and keys."""
    config = _apply("settings", path, copy.deepcopy(stored))
    if isinstance(config.get("teacher"), dict):
        config["teacher"] = settings(path, config["teacher"])
    return config


def study_config(path: Path, stored: Data) -> Data:
    """Bring the config in a study.json up to date. Earlier releases spelt its secrets out."""
    return with_references(settings(path, stored))


def policy(path: Path, document: Data) -> Data:
    """Bring a policy.json up to date. Its checksum stays that of the document as it was stored."""
    return _apply("policy", path, _apply("settings", path, document))


def checkpoint(path: Path, state: Data, config: Data) -> Data:
    """Bring a checkpoint up to date, given the run's config as it is today."""
    return _apply("checkpoint", path, state, config)


def result(path: Path, document: Data, read_config: Callable[[], Data]) -> Data:
    """Bring a result.json up to date. The config is read only if there is a step to take."""
    config: Data = {}
    if _steps("result", document["format"]):
        with contextlib.suppress(InputError):
            config = read_config()
    return _apply("result", path, document, config)
