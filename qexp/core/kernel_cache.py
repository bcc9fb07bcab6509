"""Numba's cache of machine code, made to notice changes outside a kernel's own file."""

import contextlib
import functools
import hashlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _globals_used(function: FunctionType) -> Iterator[Any]:
    """Yield the globals that a function names, also as `module.name` within its package."""
    names, package = sorted(set(_names_in(function.__code__))), function.__module__.split(".")[0]
    for value in map(function.__globals__.get, names):
        if isinstance(value, ModuleType) and value.__name__.split(".")[0] == package:
            yield from map(vars(value).get, names)
        else:
            yield value


@functools.cache
def _source(file: str) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest()


def _ingredients(function: FunctionType, seen: set[FunctionType]) -> Iterator[bytes]:
    """Yield the source of every helper and the value of every constant in a compiled function."""
    seen.add(function)
    yield _source(function.__code__.co_filename)
    for value in _globals_used(function):
        # Both a compiled function and an intrinsic keep the Python function there.
        helper = getattr(value, "__wrapped__", None)
        if isinstance(helper, FunctionType) and type(value).__module__.startswith("numba."):
            if helper not in seen:
                yield from _ingredients(helper, seen)
        elif isinstance(value, np.ndarray):
            yield value.tobytes()
        elif isinstance(value, int | float | str | tuple | np.generic):
            yield repr(value).encode()


class _CacheFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Cache files whose index names a file only once it is whole, and never reuses a name.

    Numba writes the index first and numbers its files from 1. A kill between the two writes,
    or a second process, would leave the index pointing at other machine code.
    """

    def save(self, key: Any, data: Any) -> None:
        name = self._data_name(secrets.randbits(48))
        # Without room on the disk, the kernel is only compiled again next time.
        with contextlib.suppress(OSError):
            self._save_data(name, data)
            self._save_index(index := self._load_index() | {key: name})
            for file in Path(self._cache_path).glob(f"{Path(self._index_name).stem}.*.nbc"):
                if file.name not in index.values():
                    file.unlink()


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A cache that reuses machine code only if all that went into it is unchanged."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, stamp)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        # This package's compiler options go into it too.
        options = _source(str(Path(__file__).with_name("compiled.py")))
        digest = hashlib.sha256(b"".join([options, *_ingredients(self._py_func, set())]))
        return *super()._index_key(signature, codegen), digest.hexdigest()
