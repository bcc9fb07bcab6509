"""checkpoint.npz: nested state as JSON with its arrays beside it, and no pickle."""

import dataclasses
import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.documents import FORMAT, check_format, damaged
from qexp.core.files import write_atomically

START_AGAIN = "Restore it, or delete it to let qexp resume start the run again."
_UNREADABLE = (
    OSError,
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    NotImplementedError,
    zipfile.BadZipFile,
    zlib.error,
)


def _checksum(arrays: dict[str, Array]) -> str:
    """Hash the arrays. The archive's own checks pass on a file that was edited and packed again."""
    return hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).hexdigest()


def write_checkpoint(path: Path, state: Data) -> None:
    """Write a checkpoint, so that the file is either whole or as it was.

    Args:
        path: The file to write.
        state: Numbers, text, lists, dicts, arrays and dataclasses, nested in any way.
    """
    arrays: dict[str, Any] = {}

    def encoded(value: Any) -> Any:
        if dataclasses.is_dataclass(value):
            return vars(value)
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"array_{len(arrays)}"] = value
        return {"$array": name}

    text = json.dumps({"format": FORMAT, **state}, default=encoded)
    arrays["state"] = np.frombuffer(text.encode(), np.uint8)
    buffer = io.BytesIO()
    np.savez(buffer, checksum=_checksum(arrays), **arrays)
    write_atomically(path, buffer.getvalue())


def read_checkpoint(path: Path) -> Data:
    """Read a checkpoint as it was stored. `RunFolder.read_checkpoint` also migrates it.

    Args:
        path: The file to read.

    Returns:
        The state and its `format`. Tuples have become lists, and dataclasses dicts.

    Raises:
        InputError: The file is damaged, or is of a later release.
    """
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        state: Data = json.loads(
            arrays["state"].tobytes(),
            object_hook=lambda node: arrays[node["$array"]] if "$array" in node else node,
        )
    except _UNREADABLE:
        raise damaged(path, "its contents fail their checks", START_AGAIN) from None
    check_format(path, state)
    if str(arrays.pop("checksum", "")) != _checksum(arrays):
        raise damaged(path, "its checksum does not match", START_AGAIN)
    return state
