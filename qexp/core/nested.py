"""Dotted keys into nested dicts."""

import copy
from collections.abc import Mapping
from typing import Any

from qexp.core.arrays import Data


def flatten(nested: Mapping[str, Any], prefix: str = "") -> Data:
    flat: Data = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def with_values(nested: Data, changes: Mapping[str, Any]) -> Data:
    """A copy of `nested` in which each dotted key of `changes` has its new value."""
    result = copy.deepcopy(nested)
    for key, value in changes.items():
        *parents, leaf = key.split(".")
        node = result
        for parent in parents:
            if not isinstance(node.get(parent), dict):
                node[parent] = {}
            node = node[parent]
        node[leaf] = value
    return result
