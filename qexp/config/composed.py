"""Reading a config that Hydra has composed, and turning Hydra's errors into qexp's."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from qexp.config import overrides as typed
from qexp.core.errors import InputError, suggest

RUN_FOLDER, SWEEP_FOLDER = FOLDER_KEYS = "hydra.run.dir", "hydra.sweep.dir"


def resolved(composed: DictConfig, key: str) -> Any:
    """Return the value of a dotted key as plain data, with its interpolations filled in."""
    node = OmegaConf.select(composed, key, throw_on_missing=True)
    if not OmegaConf.is_config(node):
        return node
    return OmegaConf.to_container(node, resolve=True, throw_on_missing=True)


def output_folder(composed: DictConfig, overrides: list[str], many: bool = False) -> Path:
    """Return the folder of one run, or of many. Either key counts if it alone was typed."""
    given = typed.keys(overrides).intersection(FOLDER_KEYS)
    key = SWEEP_FOLDER if many else RUN_FOLDER
    if len(given) == 1:
        key = given.pop()
    with config_errors():
        if not (folder := str(resolved(composed, key))):
            raise InputError(f"{key} is empty. Name a folder, or leave the key out.")
    return Path(folder).expanduser().absolute()


def set_override_dirname(composed: DictConfig, overrides: list[str]) -> None:
    """Set Hydra's `override_dirname` from the overrides as they were typed, without secrets."""
    job, form = composed.hydra.job, composed.hydra.job.config.override_dirname
    shown = map(typed.without_secret, overrides)
    lines = sorted(
        str(each.input_line)
        for each in map(typed.parse, shown)
        if not each.is_hydra_override() and each.key_or_group not in form.exclude_keys
    )
    job.override_dirname = form.item_sep.join(lines).replace("=", form.kv_sep)


def is_many(composed: DictConfig) -> bool:
    """Tell whether a config describes an experiment or a multi-run."""
    return "experiment" in composed or composed.hydra.mode == RunMode.MULTIRUN


@contextmanager
def config_errors() -> Iterator[None]:
    """Turn an error of Hydra's or OmegaConf's into an InputError that names the fix."""
    try:
        yield
    except MissingConfigException as error:
        missing = str(error.missing_cfg_file)
        hint = suggest(missing.rpartition("/")[2], error.options) if error.options else ""
        raise InputError(f"There is no config {missing}. {hint or 'Check its name.'}") from None
    except (HydraException, OmegaConfBaseException, OSError, ValueError) as error:
        lines = str(error).strip().splitlines() or [type(error).__name__]
        if lines[0].startswith("Missing mandatory value"):
            key = getattr(error, "full_key", "")
            raise InputError(f"{key} needs a value. Add {key}=... to the command.") from None
        if unknown := re.match(r"Could not override '(hydra\..+)'", lines[0]):
            raise InputError(
                f"{unknown[1]} is not among the keys that --cfg hydra shows. Check its spelling, "
                "choose its launcher with hydra/launcher=..., or put + before a new entry."
            ) from None
        raise InputError(" ".join(line.strip() for line in lines[:2])) from None
