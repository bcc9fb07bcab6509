"""Reading and replacing files."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from qexp.core.errors import InputError, QexpError

MAX_TYPED_BYTES = 1_000_000
#: The pattern of the half-written files that a kill leaves.
DRAFTS = f".*.{'[0-9a-f]' * 8}.tmp"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure such as a full disk into an error that names `path` and the cause."""
    try:
        yield
    except OSError as error:
        raise QexpError(f"Cannot write {path}: {error.strerror}.") from error


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace a file so that readers see the old or the new, even after a kill or a full disk."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    with writing(path):
        try:
            with draft.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def make_folder(path: Path, key: str) -> None:
    """Create an output folder, or name the config key that chooses another."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to {path}: {error.strerror}. Choose another folder with {key}=..."
        ) from error


def read_typed_text(path: Path) -> str:
    """Read a small UTF-8 file that a person wrote, or raise InputError with the cause."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TYPED_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if len(text) > MAX_TYPED_BYTES:
        raise InputError(f"{path} is over the limit of 1 MB. Check that it is the right file.")
    return text


def to_yaml(data: Any) -> str:
    """Write data as YAML, with its keys in their own order."""
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True)
