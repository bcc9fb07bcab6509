"""Writing into folders that may hold a user's own files: qexp replaces only what it wrote."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from qexp.core.errors import InputError
from qexp.core.files import write_atomically, writing
from qexp.core.notices import warn

#: In each folder, a line with the digest and the name of every file that qexp wrote there.
RECORD = ".qexp-written"


def _line(name: str, content: bytes) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode(errors="surrogateescape")


def _is_recorded(path: Path, content: bytes) -> bool:
    record = path.with_name(RECORD)
    return record.is_file() and _line(path.name, content) in record.read_bytes()


def is_own(path: Path) -> bool:
    """Tell whether qexp wrote this file, and nobody has changed it since."""
    return path.is_file() and not path.is_symlink() and _is_recorded(path, path.read_bytes())


def _is_free(path: Path) -> bool:
    return not (path.exists() or path.is_symlink()) or is_own(path)


def output_path(path: Path) -> Path:
    """Return `path` or, if a user's file is there, a name beside it, as in report_qexp.tex."""
    stem, dot, ending = path.name.partition(".")
    number = 0
    while not _is_free(path):
        number += 1
        mark = "_qexp" if number == 1 else f"_qexp{number}"
        path = path.with_name(f"{stem}{mark}{dot}{ending}")
    return path


def require_free(path: Path, option: str) -> None:
    """Raise InputError if a user's file is at a path that was named with `option`."""
    if not _is_free(path):
        raise InputError(
            f"{path} exists, and qexp did not write it or it was changed since. Move it away, or "
            f"name another file with {option}."
        )


def publish(folder: Path, files: Mapping[str, str | bytes]) -> list[Path]:
    """Write each file by its name, or beside a user's file of that name, and return the paths."""
    paths = [_write(folder / name, content) for name, content in files.items()]
    moved = {name: path for name, path in zip(files, paths, strict=True) if path != folder / name}
    if moved:
        warn(
            f"Kept {', '.join(moved)} in {folder}: qexp replaces only what it knows to be its own "
            f"and unchanged. It wrote {', '.join(path.name for path in moved.values())} instead. "
            "To free a name, move or delete that file."
        )
    return paths


def publish_drawn(folder: Path, draw: Callable[[Path], object]) -> list[Path]:
    """Let `draw` write files into an empty folder, and publish them in `folder`."""
    with writing(folder), tempfile.TemporaryDirectory() as name:
        draw(drafts := Path(name))
        files = sorted(path for path in drafts.rglob("*") if path.is_file())
        return publish(folder, {str(path.relative_to(drafts)): path.read_bytes() for path in files})


def _write(wanted: Path, content: str | bytes) -> Path:
    data = content.encode() if isinstance(content, str) else content
    with writing(wanted):
        is_there = wanted.is_file() and wanted.read_bytes() == data
        path = wanted if is_there else output_path(wanted)
        # The record comes first, so that a kill leaves no file of ours without its line.
        if not _is_recorded(path, data):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.with_name(RECORD).open("ab") as record:
                record.write(_line(path.name, data))
    if not is_there:
        write_atomically(path, data)
    return path
