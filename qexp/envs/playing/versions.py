"""Telling whether an env is the one that a run was trained on."""

import contextlib
import hashlib
import inspect
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path

from qexp.core.fingerprint import CODE, digests_of_made
from qexp.core.notices import warn
from qexp.envs.playing.env_factory import (
    Env,
    global_generators_kept,
    layers_of,
    seed_outside_generators,
)

#: A digest for each named input. None marks one that changes by itself, and so tells nothing.
Digests = Mapping[str, str | None]
#: The name of a value that an env holds begins with this.
VALUE = "the value of "
_LIBRARIES = ("gymnasium", "qexp", "builtins", "typing", "abc")
#: For each class of env, the values that this process has seen change by themselves.
_counters = weakref.WeakKeyDictionary[type, set[str]]()


class EnvSnapshot:
    """Digests of what an env holds after a reset, and of what its code reads from elsewhere.

    A value that differs between two copies, or that changes while other copies play, is a counter
    or the like. It is left out.
    """

    def __init__(self, env: Env, make: Callable[[], Env]) -> None:
        self._env, self._first = env, _held_by(_reset(env))
        self._counters = _counters.setdefault(type(env.unwrapped), set())
        self._find_counters(_held_by(_reset(make())))

    def _find_counters(self, later: dict[str, str]) -> None:
        self._counters |= {
            name for name, digest in self._first.items() if later.get(name) != digest
        }

    def digests(self) -> Digests:
        self._find_counters(_held_by(self._env))
        return {
            name if name == CODE else VALUE + name: None if name in self._counters else digest
            for name, digest in self._first.items()
        }


def _reset(env: Env) -> Env:
    # Playing it reports a reset that fails, and says what to do.
    with global_generators_kept(), contextlib.suppress(Exception):
        seed_outside_generators(0, env)
        env.reset(seed=0)
    return env


def _held_by(env: Env) -> dict[str, str]:
    return digests_of_made([env.unwrapped, *layers_of(env)])


def file_digests(env: Env) -> dict[str, str]:
    """Hash the files that define the env and its wrappers, other than the libraries' own."""
    digests = {}
    for layer in (*layers_of(env), env.unwrapped):
        for kind in type(layer).__mro__:
            file = Path(getattr(inspect.getmodule(kind), "__file__", None) or "")
            if kind.__module__.partition(".")[0] not in _LIBRARIES and file.is_file():
                digests[file.name] = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    return dict(sorted(digests.items()))


def changes(stored: Digests, now: Digests) -> list[str]:
    """Describe in words how the inputs that both sets of digests know of differ."""
    known = [name for name in stored if stored[name] and now.get(name)]
    # Where the code itself can be compared, its file may gain a comment or another seed.
    if any(name.startswith("code under") for name in known):
        known = [name for name in known if name.startswith(VALUE) or not name.endswith(".py")]
    return sorted(_in_words(name) for name in known if stored[name] != now[name])


def _in_words(name: str) -> str:
    if name.startswith("code under"):
        return "the env's Python code was edited"
    if name == "play":
        return "the env plays differently"
    return f"{name} is another" if name.startswith(VALUE) else f"{name} was edited"


def name_changes(stored: Digests, now: Digests) -> None:
    """Warn if the env differs from the one whose digests were stored."""
    if found := changes(stored, now):
        warn(
            f"The env has changed since this run was stored: {' and '.join(found[:3])}. "
            "The run keeps its stored ranges, and its earlier scores are of the earlier env."
        )
