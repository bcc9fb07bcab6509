"""Which option each group gets, settled before composing, and the values that depend on that.

An option's file may hold values that apply only beside certain options of another group:

    when:
      policy=rbm,dbm: {reads: 16}

Each block that holds is laid over the file, and `otherwise` holds if no block before it did. A
block's `defaults` replace the file's, and its `choose` names options for groups that have none yet.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qexp.config import overrides as typed
from qexp.config.typed_files import read_settings
from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.nested import merged

#: Deeper lists of defaults are taken to be circular, which Hydra reports.
MAX_DEPTH = 20


@dataclass
class Choices:
    """The option of each group, and the files as they read beside those options."""

    #: The folders of configs, the winning one first.
    roots: list[Path]
    options: dict[str, str]
    #: What `choose` added. Hydra cannot see these in any list of defaults.
    implied: dict[str, str] = field(default_factory=dict)

    def file(self, name: str) -> Path | None:
        """`name` is as in policy/shared/boltzmann."""
        paths = (root / f"{name.removesuffix('.yaml')}.yaml" for root in self.roots)
        return next(filter(Path.is_file, paths), None)

    def read(self, name: str) -> Data:
        """A file's settings with its `when` worked in. Empty if there is no such file."""
        path = self.file(name)
        return self._with_blocks(read_settings(path), path) if path else {}

    def _with_blocks(self, settings: Data, path: Path) -> Data:
        blocks, any_held = settings.pop("when", None) or {}, False
        if not isinstance(blocks, dict):
            blocks = {"": blocks}
        for condition, block in blocks.items():
            group, equals, names = str(condition).partition("=")
            chosen = block.get("choose", {}) if isinstance(block, dict) else None
            if not (equals or condition == "otherwise") or not isinstance(chosen, dict):
                raise InputError(f"In {path}, write when as in: when: {{policy=rbm: {{reads: 4}}}}")
            if self.holds(group, *names.split(",")) if equals else not any_held:
                block.pop("choose", None)
                for other in chosen.keys() - self.options.keys():
                    self.options[other] = self.implied[other] = str(chosen[other])
                settings, any_held = merged(settings, self._with_blocks(block, path)), True
        return settings

    def holds(self, group: str, *names: str) -> bool:
        """Whether the group's option is one of `names`, or has one of them in its defaults."""
        lineage = [f"{group}/{self.options.get(group)}"]
        for name in lineage:
            entries = _defaults(read_settings(path)) if (path := self.file(name)) else []
            lineage += [parent for parent in _included(name, entries) if parent not in lineage]
        return any(f"{group}/{name.strip()}" in lineage for name in names)

    def layers(self, name: str, depth: int = 0) -> Iterator[Data]:
        """The settings of the files that `name` includes, and then its own."""
        settings = self.read(name)
        for parent in _included(name, _defaults(settings)) if depth < MAX_DEPTH else ():
            yield from self.layers(parent, depth + 1)
        yield settings

    def settle(self, name: str, depth: int = 0) -> None:
        """Give each open group its option by Hydra's rule: the last entry to name one wins."""
        entries = _defaults(self.read(name))[::-1] if depth < MAX_DEPTH else []
        for entry in entries:
            if isinstance(entry, str):
                for parent in _included(name, [entry]):
                    self.settle(parent, depth + 1)
            elif isinstance(entry, dict) and len(entry) == 1:
                ((words, option),) = entry.items()
                *keywords, group = str(words).split(" ")
                group = _beside(name, group)
                option = self.options.setdefault(group, str(option))
                if "override" not in keywords and not group.startswith(("tuned/", "hydra/")):
                    self.settle(f"{group}/{option}", depth + 1)


def settled(roots: list[Path], config_name: str, lines: list[str]) -> Choices:
    """`lines` are overrides as Hydra gets them, in which ++ marks a key that is no group."""
    groups = [line for line in lines if not line.startswith(("++", "~", "hydra"))]
    choices = Choices(roots, {key: str(option) for key, option in typed.values(groups).items()})
    for added in (typed.key_of(line) for line in reversed(groups) if line.startswith("+")):
        choices.settle(f"{added}/{choices.options[added]}")
    choices.settle(config_name)
    options = choices.options
    for group, option in options.items():
        if option.startswith("${"):
            # As in `override /encoding: ${state_encoding}`.
            options[group] = options.get(option[2:-1], option)
    return choices


def _defaults(settings: Data) -> list[Any]:
    entries = settings.get("defaults")
    return entries if isinstance(entries, list) else []


def _included(name: str, entries: list[Any]) -> list[str]:
    return [_beside(name, each) for each in entries if isinstance(each, str) and each != "_self_"]


def _beside(name: str, entry: str) -> str:
    """The path that an entry of the file `name` stands for."""
    entry, folder = entry.partition("@")[0], name.rpartition("/")[0]
    return entry.lstrip("/") if entry.startswith("/") or not folder else f"{folder}/{entry}"
