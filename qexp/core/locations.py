"""Where the shipped YAML files are: inside the package in a wheel, beside it in a clone."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = (_PACKAGE / "conf").is_dir()
CONF = _PACKAGE / "conf" if _INSTALLED else _PACKAGE.parent / "conf"
SWEEPS = _PACKAGE / "sweep_files" if _INSTALLED else _PACKAGE.parent / "sweeps"
