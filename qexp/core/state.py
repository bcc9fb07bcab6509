"""Typed state: dataclasses that a checkpoint stores and restores field by field."""

import dataclasses
import functools
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from qexp.core.arrays import Data


@dataclasses.dataclass(eq=False)
class State:
    """A dataclass whose fields are what a checkpoint keeps of something.

    To restore one, make it as for a new run, and then call `restore`. A field whose value has its
    own `state` and `restore` is kept by those. An array keeps its memory if the stored one has its
    shape, so that views of it stay valid. Any other value is checked against the field's
    annotation, which also turns stored dicts back into plain dataclasses. What is not a field is
    not stored.
    """

    def state(self) -> Data:
        """Return each field's value, or its own state if it has one."""
        state = {}
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            state[field.name] = value.state() if hasattr(value, "restore") else value
        return state

    def restore(self, state: Data) -> None:
        """Take each field from `state`.

        Raises:
            KeyError: A field is missing.
            ValueError: A stored value is not of its field's type.
        """
        for field in dataclasses.fields(self):
            current, stored = getattr(self, field.name), state[field.name]
            if hasattr(current, "restore"):
                current.restore(stored)
            elif isinstance(current, np.ndarray) and current.shape == np.shape(stored):
                current[...] = stored
            else:
                annotation: Any = field.type
                setattr(self, field.name, _adapter(annotation).validate_python([stored])[0])


@functools.cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    # Pydantic takes no config for a bare dataclass, so the value is validated inside a list.
    return TypeAdapter(list[annotation], config=ConfigDict(arbitrary_types_allowed=True))
