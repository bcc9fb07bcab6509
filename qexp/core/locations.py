"""Where configs and their code are found."""

import filecmp
import sys
from pathlib import Path

from qexp.core.errors import InputError

# The shipped YAML files are inside the package in a wheel, and beside it in a clone.
_PACKAGE = Path(__file__).resolve().parents[1]
if (_PACKAGE / "conf").is_dir():
    CONF, SWEEPS = _PACKAGE / "conf", _PACKAGE / "sweep_files"
else:
    CONF, SWEEPS = _PACKAGE.parent / "conf", _PACKAGE.parent / "sweeps"

#: The users' folders that were added to the import path, the latest first.
_added: list[str] = []


def use_import_folder(folder: Path | None) -> None:
    """Let `_target_` and `env.id` name the Python files that lie beside a user's configs."""
    if folder is None:
        return
    entry = str(folder.expanduser().absolute())
    earlier = [other for other in _added if other != entry]
    for other in earlier:
        _refuse_clash(Path(entry), Path(other))
    libraries = [place for place in sys.path if place not in _added]
    _added[:] = earlier if entry in libraries else [entry, *earlier]
    sys.path[:] = libraries + _added


def _refuse_clash(folder: Path, earlier: Path) -> None:
    """Python imports a name once, so the earlier folder's code would run in place of this one's."""
    names = {path.stem for path in folder.glob("*")}
    for name in [name for name in sys.modules if name.partition(".")[0] in names]:
        loaded, stem = getattr(sys.modules[name], "__file__", None), name.replace(".", "/")
        for file in (f"{stem}.py", f"{stem}/__init__.py"):
            old, new = earlier / file, folder / file
            if loaded == str(old) and new.exists() and not (old.exists() and filecmp.cmp(old, new)):
                raise InputError(
                    f"{new} cannot be imported, because this process already uses {old}. "
                    "Rename one of them, or start a new Python process."
                )
