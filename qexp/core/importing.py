"""A user's function, named in a key as module:function."""

import importlib
import importlib.util
import re
from pathlib import Path
from typing import Any

from qexp.core.errors import InputError, describe, suggest
from qexp.core.locations import use_import_folder


def function_named(source: str, forms: str = "module:function") -> Any:
    """Import `module:function`. An error's message continues a sentence that names the key."""
    if not (found := re.fullmatch(r"([\w.]+?)(?:\.py)?:(\w+)", source)):
        raise InputError(f"write {forms}.")
    try:
        if importlib.util.find_spec(found[1].partition(".")[0]) is None:
            use_import_folder(Path.cwd())
        module = importlib.import_module(found[1])
    except Exception as error:
        raise InputError(
            f"{found[1]} cannot be imported ({describe(error)}). It must be installed, in this "
            "folder, or in the one that --config-dir names."
        ) from error
    if not callable(function := getattr(module, found[2], None)):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise InputError(f"{found[1]} has no function {found[2]}. {suggest(found[2], own)}")
    return function
