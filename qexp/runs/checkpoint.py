"""checkpoint.npz: nested state as JSON with its arrays beside it, and no pickle."""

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


def write_checkpoint(path: Path, state: Data) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(value: Array | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"array_{len(arrays)}"] = value
        return {"$array": name}

    text = json.dumps({"format": FORMAT, **state}, default=set_aside)
    buffer = io.BytesIO()
    np.savez(buffer, state=np.frombuffer(text.encode(), np.uint8), **arrays)
    write_atomically(path, buffer.getvalue())


def read_checkpoint(path: Path) -> Data:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            state: Data = json.loads(
                arrays["state"].tobytes(),
                object_hook=lambda node: arrays[node["$array"]] if "$array" in node else node,
            )
    except (
        OSError,
        ValueError,
        KeyError,
        EOFError,
        NotImplementedError,
        zipfile.BadZipFile,
        zlib.error,
    ):
        raise damaged(path, "its contents fail their checks", START_AGAIN) from None
    check_format(path, state)
    return state
