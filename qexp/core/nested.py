"""Nested dicts: dotted keys, merging and differences."""

import copy
from collections.abc import Mapping
from typing import Any

from qexp.core.arrays import Data


def flatten(nested: Mapping[str, Any], prefix: str = "") -> Data:
    """Turn nested dicts into one, with dotted keys."""
    flat: Data = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def with_values(nested: Data, changes: Mapping[str, Any]) -> Data:
    """Return a copy of `nested` in which each dotted key of `changes` has its new value."""
    result = copy.deepcopy(nested)
    for key, value in changes.items():
        *parents, leaf = key.split(".")
        node = result
        for name in parents:
            parent = _key_in(node, name)
            if not isinstance(node.get(parent), dict):
                node[parent] = {}
            node = node[parent]
        node[_key_in(node, leaf)] = value
    return result


def _key_in(node: Data, name: str) -> Any:
    """Find the key that a part of a dotted key names, which may be a number."""
    return next((key for key in node if str(key) == name), name)


def merged(nested: Mapping[Any, Any], changes: Mapping[Any, Any]) -> Data:
    """Return a copy of `nested` with the nested `changes` laid over it."""
    result = copy.deepcopy(dict(nested))
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both else copy.deepcopy(value)
    return result


def differing(before: Mapping[Any, Any], after: Mapping[Any, Any]) -> Data:
    """Return the nested changes that lead from `before` to `after`."""
    return {
        key: differing(before[key], value)
        if isinstance(value, Mapping) and isinstance(before.get(key), Mapping)
        else value
        for key, value in after.items()
        if key not in before or before[key] != value
    }
