"""YAML files that people type: sweep files and configs."""

import copy
import functools
import itertools
from pathlib import Path
from typing import TypeVar

import yaml
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.sources_registry import SourcesRegistry
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf
from omegaconf._utils import get_yaml_loader

from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.files import read_typed_text

MAX_VALUES = 20_000
Source = TypeVar("Source", bound=ConfigSource)


def _is_too_large(root: yaml.Node) -> bool:
    """Counts an alias each time that it is used, since aliases can grow a file to any size."""
    pending = [root]
    for _ in range(MAX_VALUES):
        if not pending:
            return False
        node = pending.pop()
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            pending += [value for _, value in node.value]
    return True


def _refuse_decimal_commas(node: yaml.Node, path: Path) -> None:
    """In braces, YAML reads `at: 0,3` as the value 0 and a key 3 that has no value."""
    if isinstance(node, yaml.MappingNode):
        for (_, whole), (digits, nothing) in itertools.pairwise(node.value):
            joined = digits.start_mark.index == whole.end_mark.index + 1
            if (
                joined
                and whole.tag.endswith(":int")
                and str(digits.value).isdigit()
                and not nothing.value
            ):
                raise InputError(
                    f"{path}, line {whole.start_mark.line + 1}: {whole.value},{digits.value} has a "
                    f"decimal comma. Write {whole.value}.{digits.value}."
                )
    if isinstance(node, yaml.CollectionNode):
        for child in node.value:
            _refuse_decimal_commas(child[1] if isinstance(child, tuple) else child, path)


@functools.lru_cache(maxsize=512)
def _parsed(text: str, path: Path) -> Data:
    # OmegaConf's safe loader, which also refuses a repeated key.
    loader = get_yaml_loader()(text)
    root = loader.get_single_node()
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} holds no settings. Write them as `key: value` lines, or as {{}}.")
    if _is_too_large(root):
        raise InputError(f"{path} holds over {MAX_VALUES:,} values. Make it smaller.")
    _refuse_decimal_commas(root, path)
    settings: Data = loader.construct_document(root)
    return settings


def read_settings(path: Path) -> Data:
    return _settings(read_typed_text(path), path)


def _settings(text: str, path: Path) -> Data:
    try:
        return copy.deepcopy(_parsed(text, path))
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('"<unicode string>",', "").split())
        raise InputError(f"{path} is not valid YAML: {cause}") from None


def _is_global(settings: Data, config_path: str) -> bool:
    """Whether an option can only be meant for the root, though it lacks `# @package _global_`."""
    group, in_group, _ = config_path.partition("/")
    chooses_others = "'override /" in str(settings.get("defaults"))
    return bool(in_group) and (isinstance(settings.get(group), dict) or chooses_others)


def register_source(kind: type[Source]) -> type[Source]:
    SourcesRegistry.instance().register(kind)
    return kind


@register_source
class TypedConfigs(FileConfigSource):
    """Hydra's own reader misses a `# @package` line after a title or a byte order mark."""

    @staticmethod
    def scheme() -> str:
        return "typed"

    @classmethod
    def address(cls, folder: Path) -> str:
        return f"{cls.scheme()}://{folder}"

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        text = read_typed_text(path)
        lines = filter(None, map(str.strip, text.splitlines()))
        opening = itertools.takewhile(lambda line: line.startswith(("#", "---")), lines)
        header = self._get_header_dict("\n".join(line for line in opening if "@package" in line))
        settings = _settings(text, path)
        if config_path.startswith("env/"):
            settings.pop("tuned", None)
        if header["package"] is None and _is_global(settings, config_path):
            header["package"] = "_global_"
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(settings), header)
