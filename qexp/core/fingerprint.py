"""A digest of a function or a class from a notebook, which has no file to take one of."""

import contextlib
import dis
import functools
import hashlib
import sys
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace

import numpy as np

_PLAIN = (type(None), int, float, complex, str, bytes, range, PurePath, np.generic)


def fingerprint(thing: object) -> str:
    """It covers the code, and the plain values and own code that this refers to by name."""
    digest = hashlib.sha256()
    for piece in _pieces(thing, {}):
        digest.update(piece.encode(errors="backslashreplace") + b"\0")
    return digest.hexdigest()[:6]


def _pieces(thing: object, seen: dict[int, object]) -> Iterator[str]:
    if isinstance(thing, _PLAIN) or type(thing).__module__.startswith("gymnasium.spaces."):
        yield repr(thing)
    elif isinstance(thing, np.ndarray) and thing.dtype.kind != "O":
        yield f"{thing.shape} {hashlib.sha256(thing.tobytes()).hexdigest()}"
    elif isinstance(thing, set | frozenset):
        yield from sorted(map(fingerprint, thing))
    elif id(thing) not in seen:
        # It is kept, so that no later object takes its id.
        seen[id(thing)] = thing
        yield getattr(thing, "__name__", "") if callable(thing) else type(thing).__name__
        for part in _parts(thing):
            yield from _pieces(part, seen)


def _parts(thing: object) -> list[object]:
    """Other objects, such as a generator, change as they are used, and count by their class."""
    if isinstance(thing, Mapping):
        return [*thing.keys(), *thing.values()]
    if isinstance(thing, list | tuple | np.ndarray):
        return list(np.ravel(thing) if isinstance(thing, np.ndarray) else thing)
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, staticmethod | classmethod | property):
        return [thing.fget if isinstance(thing, property) else thing.__func__]
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_names, *thing.co_consts]
    if isinstance(thing, FunctionType) and _is_own(thing):
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, _referred_to(thing)]
    if isinstance(thing, type) and _is_own(thing):
        members = {k: v for k, v in vars(thing).items() if k[:2] != "__" or callable(v)}
        return [thing.__bases__, members]
    if isinstance(thing, type | FunctionType | ModuleType):
        return []
    if is_dataclass(thing) or isinstance(thing, SimpleNamespace):
        return [getattr(thing, "__dict__", None) or repr(thing)]
    if hasattr(thing, "columns") and hasattr(thing, "items"):
        return [(name, str(column.dtype), repr(column.tolist())) for name, column in thing.items()]
    if hasattr(thing, "noise_instructions") and hasattr(thing, "to_dict"):
        # Aer gives each error a random id, and keeps the relaxation during delays in passes.
        errors = [error | {"id": None} for error in thing.to_dict()["errors"]]
        return [
            errors,
            vars(thing)["_basis_gates"],
            *map(vars, vars(thing)["_custom_noise_passes"]),
        ]
    return [thing.to_numpy()] if hasattr(thing, "to_numpy") else [type(thing)]


def _referred_to(function: FunctionType) -> dict[str, object]:
    """Its globals and its closure, but no global that only shares an attribute's name."""
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    steps = (step for code in codes for step in dis.get_instructions(code))
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    found = {name: function.__globals__[name] for name in sorted(names & {*function.__globals__})}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has no value yet.
            found[name] = cell.cell_contents
    return found


def _is_own(thing: type | FunctionType) -> bool:
    """As against a library's, which its name identifies."""
    package = (thing.__module__ or "").partition(".")[0]
    file = getattr(sys.modules.get(thing.__module__), "__file__", None) or ""
    return package not in ("qexp", *sys.stdlib_module_names) and (
        package == "__main__" or not {"site-packages", "dist-packages"} & {*Path(file).parts}
    )
