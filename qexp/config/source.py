"""Hydra's view of the option files, and loaders that leave Hydra's global state alone."""

import contextvars
import functools
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from hydra import initialize_config_dir
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf

from qexp.config.choices import Choices, defaults_of
from qexp.core.arrays import Data
from qexp.core.files import read_typed_text
from qexp.core.locations import CONF

_address = contextvars.ContextVar("address", default="")
#: A file of a defaults list, and the dotted key under which its values go.
Entry = tuple[str, str]
#: For each command, the defaults lists that Hydra has given, each with its files' own defaults.
_answers = defaultdict[object, list[tuple[list[Entry], object]]](list)


class OptionFiles(ConfigSource):
    """Serves each file as it reads under the choices, which this source's path holds as JSON.

    An entry NAME of an env's `tuned` block is served as if it were the file tuned/NAME/ENV.yaml.
    """

    @staticmethod
    def scheme() -> str:
        return "qexp"

    # Hydra copies its sources for each composition, so an edited file is read anew.
    @functools.cached_property
    def _choices(self) -> Choices:
        return _decoded(self.path)

    @functools.cached_property
    def _tuned_values(self) -> Callable[[str], dict[str, Data]]:
        return functools.cache(self._choices.tuned_values)

    def _tuned(self, config_path: str) -> Data | None:
        found = re.fullmatch(r"tuned/(\w+)/(.+?)(\.yaml)?", config_path)
        return self._tuned_values(found[2]).get(found[1]) if found else None

    def load_config(self, config_path: str) -> ConfigResult:
        if path := self._choices.file(config_path):
            settings = self._choices.read(config_path)
            if config_path.startswith("env/"):
                settings.pop("tuned", None)
            package = _package(read_typed_text(path), settings, config_path)
        else:
            settings, package = self._tuned(config_path) or {}, None
        config = OmegaConf.create(self._served(settings))
        return ConfigResult(self.provider, self.full_path(), config, {"package": package})

    def _served(self, settings: Data) -> Data:
        return settings

    def is_config(self, config_path: str) -> bool:
        return bool(self._choices.file(config_path)) or self._tuned(config_path) is not None

    def is_group(self, config_path: str) -> bool:
        return any((root / config_path).is_dir() for root in self._choices.roots)

    def available(self) -> bool:
        return True

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        pattern = "*/" if results_filter == ObjectType.GROUP else "*.yaml"
        folders = (root / config_path for root in self._choices.roots)
        return sorted({path.stem for folder in folders for path in folder.glob(pattern)})


def _package(text: str, settings: Data, config_path: str) -> str | None:
    """Find where a file's values go. Hydra misses `# @package` after a title or byte order mark."""
    lines = filter(None, map(str.strip, text.splitlines()))
    for line in itertools.takewhile(lambda line: line.startswith(("#", "---")), lines):
        if found := re.match(r"#\s*@package\s+(\S+)", line):
            return found[1]
    # An option that holds its own group, or chooses others, can only be meant for the root.
    group, in_group, _ = config_path.partition("/")
    chooses_others = "'override /" in str(settings.get("defaults"))
    is_global = in_group and (isinstance(settings.get(group), dict) or chooses_others)
    return "_global_" if is_global else None


class _DefaultsOnly(OptionFiles):
    """The same files with only the defaults that choose options, which Hydra lists quickly."""

    @staticmethod
    def scheme() -> str:
        return "qexp_defaults"

    def _served(self, settings: Data) -> Data:
        entries = [e for e in defaults_of(settings) if not re.search("hydra/|/tuned/", str(e))]
        # The root config's `hydra.searchpath` may lead to further files.
        return {"defaults": entries, "hydra": settings.get("hydra")}

    def is_config(self, config_path: str) -> bool:
        # An empty file takes the place of Hydra's own settings, which are slow to load.
        return config_path == "hydra/config" or super().is_config(config_path)


class _OptionFilesFirst(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        # Hydra calls this for every other application in the process too.
        if address := _address.get():
            is_first = address.startswith(_DefaultsOnly.scheme())
            search_path.prepend("qexp", address, None if is_first else "main")


def defaults_list(choices: Choices, config_name: str, lines: list[str]) -> list[Entry]:
    """Ask Hydra which files it would merge, in order, if they read as they do under `choices`.

    That takes a third as long as composing. So an earlier answer is used again for as long as each
    of its files has the same defaults.
    """

    def defaults(entries: list[Entry]) -> object:
        return [defaults_of(choices.read(name)) for name, _ in entries]

    answers = _answers[*choices.roots, config_name, *lines]
    for entries, earlier in answers:
        if earlier == defaults(entries):
            return entries
    found = loader_for(choices, _DefaultsOnly).compute_defaults_list(
        config_name, lines, RunMode.RUN
    )
    entries = [(each.config_path, each.package) for each in found.defaults]
    answers.append((entries, defaults(entries)))
    return entries


def loader_for(choices: Choices, source: type[OptionFiles] = OptionFiles) -> ConfigLoader:
    """Make a loader that reads the option files under these choices."""
    # The address ends up in the config, where a ${...} would be taken for an interpolation.
    chosen = [name for name in choices.chosen if "${" not in name]
    return _loader(f"{source.scheme()}://{json.dumps([list(map(str, choices.roots)), chosen])}")


def choices_of(composed: DictConfig) -> Choices:
    """Recover the choices under which a config was composed."""
    sources = composed.hydra.runtime.config_sources
    return _decoded(next(source.path for source in sources if source.provider == "qexp"))


def _decoded(path: str) -> Choices:
    roots, chosen = json.loads(path)
    return Choices(list(map(Path, roots)), chosen)


@functools.lru_cache(maxsize=128)
def _loader(address: str) -> ConfigLoader:
    # A launcher that runs its jobs in this process resets Hydra's plugins, so register them anew.
    for plugin in (OptionFiles, _DefaultsOnly, _OptionFilesFirst):
        Plugins.instance().register(plugin)
    state, version = GlobalHydra.instance(), VersionBase.instance()
    before, token = (state.hydra, version.version_base), _address.set(address)
    try:
        state.clear()
        initialize_config_dir(str(CONF), JobRuntime().get("name"), version_base="1.3")
        return state.config_loader()
    finally:
        state.hydra, version.version_base = before
        _address.reset(token)
