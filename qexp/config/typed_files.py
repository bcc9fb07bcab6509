"""YAML files that people type: sweep files and configs."""

import copy
import functools
import itertools
import re
from pathlib import Path
from typing import Any

import yaml

from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.files import read_typed_text

MAX_VALUES = 20_000


class _Loader(yaml.SafeLoader):
    """Reads as Hydra does: 1e9 is a number, a date is text, and a repeated key is refused."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key in (key for key, _ in node.value if key.tag.endswith(":str")):
            if key.value in seen:
                problem = f"found duplicate key {key.value}"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: str(node.value))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d[\d_]*(\.[\d_]*)?[eE][-+]?\d+$"), "-+0123456789"
)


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
    loader = _Loader(text)
    root = loader.get_single_node()
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} holds no settings. Write them as `key: value` lines, or as {{}}.")
    if _is_too_large(root):
        raise InputError(f"{path} holds over {MAX_VALUES:,} values. Make it smaller.")
    _refuse_decimal_commas(root, path)
    settings: Data = loader.construct_document(root)
    return settings


def read_settings(path: Path) -> Data:
    try:
        return copy.deepcopy(_parsed(read_typed_text(path), path))
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('"<unicode string>",', "").split())
        raise InputError(f"{path} is not valid YAML: {cause}") from None
