"""Reading and writing the JSON files that carry a format number."""

import json
from pathlib import Path
from typing import Any

from qexp.core.arrays import Data
from qexp.core.component import validate
from qexp.core.errors import InputError
from qexp.core.files import write_atomically

FORMAT = 3
RESTORE = "Restore it from a copy."


def to_json(data: Any, **options: Any) -> str:
    """Return `data` as JSON text, with arrays as lists. `options` go to `json.dumps`."""
    return json.dumps(data, default=lambda array: array.tolist(), ensure_ascii=False, **options)


def write_document(path: Path, data: Data) -> None:
    """Write `data` under today's format number, replacing the file atomically."""
    write_atomically(path, to_json({"format": FORMAT, **data}, indent=1) + "\n")


def damaged(path: Path, cause: object, fix: str = RESTORE) -> InputError:
    """Return the error for a stored file that cannot be used, with its cause and the fix."""
    return InputError(f"{path} is cut off or was edited ({str(cause).rstrip('.')}). {fix}")


def check_format(path: Path, data: Any) -> None:
    """Raise an `InputError` unless the contents of `path` are in a format that qexp can read."""
    version = data.get("format") if isinstance(data, dict) else None
    if not isinstance(version, int) or version < 1:
        raise damaged(path, "it has no format number")
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, which is newer than this qexp's format {FORMAT}. "
            "Upgrade qexp to open it."
        )


def check_shape(path: Path, data: object, shape: type, fix: str = RESTORE) -> None:
    """Raise an `InputError` unless `data`, from `path`, has the keys and types of `shape`."""
    try:
        validate(shape, data)
    except InputError as error:
        raise damaged(path, str(error).split(". ")[0], fix) from None


def read_document(path: Path, shape: type | None = None) -> Data:
    """Read a file that `write_document` wrote.

    Args:
        path: The file.
        shape: A dataclass or a record, with the keys that the caller relies on.

    Returns:
        The contents as they are stored, with the `format`.

    Raises:
        InputError: The file is missing, damaged, or from a newer qexp.
    """
    try:
        data: Data = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise InputError(
            f"{path} is missing. If the run has not finished, continue it with qexp resume."
        ) from None
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from None
    check_format(path, data)
    if shape is not None:
        check_shape(path, data, shape)
    return data
