"""Reading the YAML files that people type: sweep files and configs."""

import copy
import functools
import itertools
import re
from pathlib import Path

import yaml

from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.files import read_typed_text

MAX_VALUES = 20_000


class _Loader(yaml.SafeLoader):
    """Reads as Hydra does: 1e9 is a number, and a date is text."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: str(node.value))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d[\d_]*(\.[\d_]*)?[eE][-+]?\d+$"), "-+0123456789"
)


def _check_nodes(root: yaml.Node, path: Path) -> None:
    """Visit an alias each time that it is used, since aliases can grow a file to any size."""
    nodes = [root]
    for node in nodes:
        if len(nodes) >= MAX_VALUES:
            raise InputError(f"{path} holds over {MAX_VALUES:,} values. Make it smaller.")
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            nodes += [value for _, value in node.value]
            _check_mapping(node, path)


def _check_mapping(node: yaml.MappingNode, path: Path) -> None:
    """Refuse a repeated key, and a decimal comma."""
    seen = set()
    for key in (key for key, _ in node.value if key.tag.endswith(":str")):
        if key.value in seen:
            problem = f"found duplicate key {key.value}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        seen.add(key.value)
    # In braces, YAML reads `at: 0,3` as the value 0 and a key 3 that has no value.
    for (_, whole), (digits, nothing) in itertools.pairwise(node.value):
        joined = digits.start_mark.index == whole.end_mark.index + 1
        is_number = whole.tag.endswith(":int") and str(digits.value).isdigit()
        if joined and is_number and not nothing.value:
            raise InputError(
                f"{path}, line {whole.start_mark.line + 1}: {whole.value},{digits.value} has a "
                f"decimal comma. Write {whole.value}.{digits.value}."
            )


@functools.lru_cache(maxsize=512)
def _parsed(text: str, path: Path) -> Data:
    loader = _Loader(text)
    root = loader.get_single_node()
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} holds no settings. Write them as `key: value` lines, or as {{}}.")
    _check_nodes(root, path)
    settings: Data = loader.construct_document(root)
    return settings


def read_settings(path: Path) -> Data:
    """Read a YAML file of settings, or raise InputError with what is wrong in it."""
    try:
        return copy.deepcopy(_parsed(read_typed_text(path), path))
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('"<unicode string>",', "").split())
        raise InputError(f"{path} is not valid YAML: {cause}") from None
