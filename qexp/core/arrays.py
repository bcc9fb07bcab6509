"""Names for the array types that pass between components."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Nested dicts and lists of numbers, text and arrays: whatever can be stored without pickle.
Data: TypeAlias = dict[str, Any]
