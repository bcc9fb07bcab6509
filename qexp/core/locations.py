"""Where configs and their code are found."""

import sys
from pathlib import Path

# The shipped YAML files are inside the package in a wheel, and beside it in a clone.
_PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = (_PACKAGE / "conf").is_dir()
CONF = _PACKAGE / "conf" if _INSTALLED else _PACKAGE.parent / "conf"
SWEEPS = _PACKAGE / "sweep_files" if _INSTALLED else _PACKAGE.parent / "sweeps"


def use_import_folder(folder: Path | None) -> None:
    """Let `_target_` and `env.id` name the Python files that lie beside a user's configs."""
    if folder is not None and (entry := str(folder.expanduser().absolute())) not in sys.path:
        sys.path.append(entry)
