"""Hydra's loader, with the folders in which it looks for configs."""

from pathlib import Path

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery

from qexp.config.tuned import TunedConfigs
from qexp.config.typed_files import TypedConfigs
from qexp.core.locations import CONF


def loader_for(config_dir: Path | None, sharp: bool) -> ConfigLoaderImpl:
    """A defaults list cannot ask for the encoding, so sharp rules have a loader of their own."""
    search_path, main = (
        create_config_search_path(TypedConfigs.address(CONF)),
        SearchPathQuery("main"),
    )
    if config_dir is not None:
        # Ahead of the shipped files, so that a user's file of the same name counts.
        search_path.prepend("user", TypedConfigs.address(config_dir), main)
    roots = [*filter(None, [config_dir]), CONF]
    search_path.append("tuned", TunedConfigs.address(roots, sharp), main)
    return ConfigLoaderImpl(search_path)
