"""Versioned JSON files."""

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
    return json.dumps(data, default=lambda array: array.tolist(), ensure_ascii=False, **options)


def write_document(path: Path, data: Data) -> None:
    write_atomically(path, to_json({"format": FORMAT, **data}, indent=1) + "\n")


def damaged(path: Path, cause: object, fix: str = RESTORE) -> InputError:
    return InputError(f"{path} is cut off or was edited ({str(cause).rstrip('.')}). {fix}")


def check_format(path: Path, data: Any) -> None:
    version = data.get("format") if isinstance(data, dict) else None
    if not isinstance(version, int) or version < 1:
        raise damaged(path, "it has no format number")
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, which is newer than this qexp's format {FORMAT}. "
            "Upgrade qexp to open it."
        )


def check_shape(path: Path, data: object, shape: type, fix: str = RESTORE) -> None:
    """`shape` is a dataclass with the keys that the caller relies on."""
    try:
        validate(shape, data)
    except InputError as error:
        raise damaged(path, str(error).split(". ")[0], fix) from None


def read_document(path: Path, shape: type | None = None) -> Data:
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
