"""Digests of live Python objects: their values, their own code, and what that code refers to."""

import contextlib
import datetime
import dis
import enum
import functools
import hashlib
import inspect
import numbers
import re
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from qexp.core.redaction import redacted

#: The name of the digest of all code. Bytecode is comparable only within a version of Python.
CODE = f"code under Python {sys.version_info.major}_{sys.version_info.minor}"
_PLAIN = numbers.Number | str | bytes | range | PurePath | np.generic | enum.Enum | None
_DESCRIPTORS = (staticmethod, classmethod, property, functools.cached_property)
_TIMES = datetime.date | datetime.timedelta
#: Their objects are data. Those of other libraries may be handles, such as a logger or a socket.
_DATA_LIBRARIES = ("gymnasium", "scipy", "networkx", "sklearn", "torch", "qexp")
#: These say how an env was made, and not what it is.
_RECIPES = ("spec", "_cached_spec", "_saved_kwargs")
#: Gymnasium fills these in when they are first used.
_LAZY = ("_np_random", "low_repr", "high_repr")
_DEEPEST_NAME = 4
_DAY = 86_400

#: Something that an object holds, with its name there if it has one.
_Part = tuple[str | None, object]


def fingerprint(thing: object) -> str:
    """Return a short digest of a value, or of a function or a class with all that it refers to."""
    return _digest(sorted(_Walk(made=False).digests([("", thing)]).items()))[:6]


def digests_of_made(things: list[object]) -> dict[str, str]:
    """Digest each value that some objects hold or that their code reads.

    What only their constructors read is left out, since its effect is in what they hold. So are
    seeds, timestamps and secrets. Generators and handles count by their class alone.

    Args:
        things: The objects, such as an env and its wrappers.

    Returns:
        A digest for each value, by its name, and one for all their code, under `CODE`.
    """
    packages = {_package(base) for thing in things for base in type(thing).__mro__}
    walk = _Walk(made=True, packages=packages - {*_DATA_LIBRARIES, *sys.stdlib_module_names})
    return walk.digests([(type(thing).__name__, thing) for thing in things])


class _Walk:
    """Visits all that can be reached from some objects.

    Args:
        made: Whether the objects have been constructed already, as for `digests_of_made`.
        packages: Installed packages whose code counts as the user's own.
    """

    def __init__(self, made: bool, packages: Iterable[str] = ()) -> None:
        self._made, self._packages = made, {"__main__", *packages}
        #: The attributes and the keys that the code met so far reads.
        self._read = {"observation_space", "action_space"}
        self._code: set[str] = set()

    def digests(self, roots: list[tuple[str, object]]) -> dict[str, str]:
        # Code that is met late may read attributes of an object that was met early.
        known = None
        while known != self._read:
            known, pieces = set(self._read), self._visit(roots)
        named = {name: _digest(found) for name, found in pieces.items()}
        return named | {CODE: _digest(sorted(self._code))}

    def _visit(self, roots: list[tuple[str, object]]) -> dict[str, list[str]]:
        pending, seen = deque(roots), dict[int, object]()
        pieces = defaultdict[str, list[str]](list)
        while pending:
            path, thing = pending.popleft()
            if (text := _as_text(thing)) is not None:
                pieces[path].append(text)
            elif isinstance(thing, tuple) or id(thing) not in seen:
                # It is kept, so that no later object takes its id.
                seen[id(thing)] = thing
                is_code = isinstance(thing, FunctionType | type)
                pieces[path].append(getattr(thing if is_code else type(thing), "__name__", ""))
                # Whatever an env holds that cannot be looked into counts by its class.
                with contextlib.suppress(Exception) if self._made else contextlib.nullcontext():
                    for name, part in self._parts(thing):
                        if not self._leaves_out(name, part):
                            pending.append((_path_of_part(path, name, is_code), part))
        return pieces

    def _leaves_out(self, name: object, value: object) -> bool:
        return self._made and isinstance(name, str) and _is_incidental(name, value)

    def _parts(self, thing: Any) -> Iterable[_Part]:
        """List what an object holds or refers to. A library's code is not entered."""
        if isinstance(thing, FunctionType):
            return self._referred_to(thing) if self._is_own(thing) else []
        if isinstance(thing, type):
            return self._members(thing) if self._is_own(thing) else []
        if isinstance(thing, Mapping):
            return self._entries(thing)
        if (contents := _contents(thing)) is not None:
            return [(None, part) for part in contents]
        return [(None, type(thing)), *self._attributes(thing)]

    def _entries(self, mapping: Mapping[Any, Any]) -> Iterator[_Part]:
        yield None, list(mapping)
        for key, item in mapping.items():
            if not self._leaves_out(key, item):
                yield key if key in self._read else None, item

    def _attributes(self, thing: object) -> Iterator[_Part]:
        """Yield a data library's attributes, or those of a user's object that code reads."""
        kinds = type(thing).__mro__
        # Gymnasium's bare Env and Wrapper read nothing of their own.
        bases = {_package(kind) for kind in kinds if kind.__module__ != "gymnasium.core"}
        is_module = isinstance(thing, ModuleType)
        is_own = self._is_own(thing if is_module else kinds[0])
        is_record = is_own or isinstance(thing, SimpleNamespace) or "argparse" in bases
        reads_any = not is_module and not self._read.isdisjoint({"getattr", "vars", "__dict__"})
        whole = (is_record and reads_any) or not bases.isdisjoint(_DATA_LIBRARIES)
        is_one_value = kinds[0].__module__.startswith(("gymnasium.spaces", "gymnasium.wrappers"))
        slots = [name for kind in kinds for name in vars(kind).get("__slots__", ())]
        held = {name: getattr(thing, name, None) for name in slots if is_record}
        for name, value in sorted((held | getattr(thing, "__dict__", {})).items()):
            wanted = whole or (is_record and name in self._read)
            is_content = name[:2] != "__" and name not in _RECIPES + _LAZY
            if name == "__wrapped__" or (wanted and is_content):
                yield None if is_one_value else name, value

    def _members(self, kind: type) -> Iterator[_Part]:
        yield None, kind.__bases__
        for name, value in vars(kind).items():
            if callable(value) or isinstance(value, _DESCRIPTORS):
                yield None, value
            elif name[:2] != "__" and (name in self._read or "getattr" in self._read):
                yield f"{kind.__name__}.{name}", value

    def _referred_to(self, function: FunctionType) -> Iterator[_Part]:
        """Note a function's code and what it reads. Yield its defaults, globals and closure."""
        steps = list(_instructions(function.__code__))
        text = [(name, _as_text(argument) or repr(argument)) for name, argument in steps]
        self._code.add(_digest((function.__code__.co_name, text)))
        if self._made and function.__name__ == "__init__":
            return
        loads = [(name, loaded) for name, loaded in steps if "LOAD" in name and type(loaded) is str]
        self._read |= {loaded for name, loaded in loads if "FAST" not in name}
        yield function.__qualname__, (function.__defaults__, function.__kwdefaults__)
        global_names = {loaded for name, loaded in loads if name in ("LOAD_GLOBAL", "LOAD_NAME")}
        for name in sorted(global_names & function.__globals__.keys()):
            yield name, function.__globals__[name]
        closure = function.__closure__ or ()
        for name, cell in zip(function.__code__.co_freevars, closure, strict=True):
            with contextlib.suppress(ValueError):  # It has no value yet.
                yield name, cell.cell_contents

    def _is_own(self, thing: Any) -> bool:
        """Tell the user's code from a library's, which its name identifies."""
        module = thing if inspect.ismodule(thing) else sys.modules.get(thing.__module__)
        folders = Path(getattr(module, "__file__", None) or "").parts
        package = _package(thing)
        return package in self._packages or (
            package not in (*_DATA_LIBRARIES, *sys.stdlib_module_names)
            and {"site-packages", "dist-packages"}.isdisjoint(folders)
        )


def _package(thing: Any) -> str:
    module = thing.__name__ if inspect.ismodule(thing) else thing.__module__
    return str(module).partition(".")[0]


def _digest(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:8]


def _path_of_part(path: str, name: str | None, is_in_code: bool) -> str:
    """Name a part as the user would: a global by itself, and an attribute after its holder."""
    if name is None:
        return path
    if is_in_code:
        return name
    return f"{path}.{name}" if path.count(".") < _DEEPEST_NAME else path


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """Yield each instruction's name and argument, with those of the functions that it defines."""
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)
        else:
            yield step.opname, step.argval


def _as_text(thing: Any) -> str | None:
    """Write out a plain value. Anything that has parts gives None."""
    if isinstance(thing, _PLAIN | _TIMES):
        return repr(thing)
    if isinstance(thing, np.ndarray) and thing.dtype.kind != "O":
        return f"{thing.shape} {thing.dtype} {hashlib.sha256(thing.tobytes()).hexdigest()}"
    if isinstance(thing, set | frozenset):
        return repr(sorted(_as_text(item) or fingerprint(item) for item in thing))
    if isinstance(thing, list | tuple) and {*map(type, thing)} <= {int, float, str, bool}:
        return repr(thing)
    return None


def _contents(thing: Any) -> list[object] | None:
    """List what a container or a wrapped function holds. Any other object gives None."""
    kind = type(thing)
    if isinstance(thing, list | tuple | deque):
        return [len(thing), *thing]
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, _DESCRIPTORS):
        return [getattr(thing, name, None) for name in ("fget", "func", "__func__")]
    if hasattr(kind, "columns") and hasattr(kind, "items"):
        return [list(thing.index), *([name, str(c.dtype), c] for name, c in thing.items())]
    if hasattr(kind, "tolist"):
        return [thing.tolist()]
    if hasattr(kind, "noise_instructions"):
        # Aer gives each error and each pass an id. The passes hold the relaxation during delays.
        errors = [error | {"id": None} for error in thing.to_dict()["errors"]]
        passes = [vars(each) | {"_hash": None} for each in thing._custom_noise_passes]
        return [errors, thing.basis_gates, passes]
    return None


def _is_incidental(name: str, value: object) -> bool:
    """Recognise a seed, a process id, a timestamp or a secret, which differ between runs."""
    if re.search(r"(\b|_)(seed|pid)$", name.lower()) and isinstance(value, numbers.Integral | None):
        return True
    if isinstance(value, numbers.Real):
        return any(abs(float(value) - time.time() * unit) < _DAY * unit for unit in (1, 1e3, 1e9))
    if isinstance(value, str | PurePath | datetime.date):
        today = time.strftime("%Y.?%m.?%d|%H:%M:")
        return bool(re.search(today, str(value))) or redacted(str(value)) != str(value)
    return False
