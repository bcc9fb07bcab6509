"""The option files as they read beside the chosen options, with their `when` blocks worked in.

An option's file may hold values that apply only beside certain options of another group, or only
if a fact from facts.py holds:

    when:
      policy=rbm,dbm: {reads: 16}
      budget.env_steps=..50000: {choose: {optimizer: sac}}

Two dots make a range of numbers, which includes its ends. Either end may be left out.
Each block whose condition holds is laid over the file, and `otherwise` holds if no block before it
did. A block's `defaults` replace the file's. Its `choose` stands for `override` entries that win
over the file's own. An env's file may also have a `tuned` block, with values for other groups.
"""

import contextlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qexp.config.typed_files import read_settings
from qexp.core.arrays import Data
from qexp.core.errors import InputError, suggest
from qexp.core.files import read_typed_text
from qexp.core.locations import CONF
from qexp.core.nested import merged


@dataclass
class Choices:
    """What has been chosen, and a reader of the option files under those choices.

    Attributes:
        roots: The folders of configs. The first that has a file wins.
        chosen: The files in Hydra's defaults list, as in `policy/rbm`, and the facts in the same
            form, as in `actions/array`.
        asked: The groups and facts that conditions have asked about so far.
    """

    roots: list[Path]
    chosen: Collection[str] = ()
    asked: set[str] = field(default_factory=set)

    def holds(self, condition: str) -> bool:
        """Tell whether a condition such as `policy=rbm,dbm` holds."""
        group, _, names = condition.partition("=")
        self.asked.add(group)
        prefix = f"{group}/"
        values = [name.removeprefix(prefix) for name in self.chosen if name.startswith(prefix)]
        return any(_matches(value, name.strip()) for value in values for name in names.split(","))

    def file(self, name: str) -> Path | None:
        """Find the file with a name such as `policy/shared/boltzmann`."""
        paths = (root / f"{name.removesuffix('.yaml')}.yaml" for root in self.roots)
        return next(filter(Path.is_file, paths), None)

    def is_own(self, name: str) -> bool:
        """Tell whether the file with this name is a user's, and not one that qexp ships."""
        return self.file(name) not in (None, CONF / f"{name}.yaml")

    def read(self, name: str) -> Data:
        """Read a file with its `when` blocks worked in. A missing file gives no settings."""
        if not (path := self.file(name)):
            return {}
        settings = self._with_blocks(read_settings(path), path)
        if chosen := settings.pop("choose", None):
            overrides = [{f"override /{group}": option} for group, option in chosen.items()]
            # Hydra wants the overrides last, and heeds the first one for each group.
            settings["defaults"] = sorted(
                overrides + defaults_of(settings), key=lambda entry: "override " in str(entry)
            )
        return settings

    def _with_blocks(self, settings: Data, path: Path) -> Data:
        blocks, any_held = settings.pop("when", None) or {}, False
        if not isinstance(blocks, dict) or not all(map(_is_block, blocks, blocks.values())):
            raise InputError(f"In {path}, write when as in: when: {{policy=rbm: {{reads: 4}}}}")
        for condition, block in blocks.items():
            if self.holds(condition) or (condition == "otherwise" and not any_held):
                settings, any_held = merged(settings, self._with_blocks(block, path)), True
        return settings

    def lineage(self, name: str) -> list[str]:
        """List `name` and the files that it is built on, each before those that it wins over."""
        names = [name]
        for child in names:
            for entry in reversed(defaults_of(self.read(child))):
                if isinstance(entry, str) and entry != "_self_":
                    parent = Path("/", child).parent / entry.partition("@")[0]
                    if (found := parent.as_posix().lstrip("/")) not in names:
                        names.append(found)
        return names

    def layers(self, name: str) -> Iterator[Data]:
        """Read one option without composing: the files that it is built on, and then its own."""
        return map(self.read, reversed(self.lineage(name)))

    def tuned_values(self, env: str, below: tuple[str, ...] = ()) -> dict[str, Data]:
        """Read an env's tuned values: those of the envs in its `defaults`, and its own over them.

        An entry may hold other values for `encoding=sharp` under the key `sharp`. Under `listed`,
        it holds those that are not for a Boltzmann machine which draws an array of actions.

        Args:
            env: The env's option.
            below: The envs that led to this one, which guards against circular defaults.

        Returns:
            The values of each entry, by its name.

        Raises:
            InputError: If the block does not have the right form.
        """
        files = [path for root in self.roots if (path := root / "env" / f"{env}.yaml").is_file()]
        if not files or env in below:
            return {}
        # A file that replaces a shipped one and has no block of its own keeps that one's.
        file = next((path for path in files if "tuned" in read_settings(path)), files[-1])
        content = read_settings(file)
        block, values = content.get("tuned") or {}, dict[str, Data]()
        if not isinstance(block, dict) or not all(
            isinstance(v, dict | None) for v in block.values()
        ):
            raise InputError(f"In {file}, write tuned as in: tuned: {{qrbs: {{max_rules: 4}}}}")
        for parent in content.get("defaults") or []:
            if isinstance(parent, str):
                values |= self.tuned_values(parent.removeprefix("/env/"), (*below, env))
        cases = {
            "sharp": self.holds("encoding=sharp"),
            "listed": not (self.holds("policy=shared/warm") and self.holds("controls=whole")),
        }
        for name, own in block.items():
            values[name] = {} if own is None else values.get(name, {}) | own
            for case, holds in cases.items():
                if not isinstance(special := values[name].pop(case, {}), dict):
                    raise InputError(
                        f"In {file}, write tuned.{name}.{case} as keys with their values."
                    )
                values[name] |= special if holds else {}
        return values

    def check_tuned_names(self, env: str) -> None:
        """Refuse an entry that no option asks for, since it would silently do nothing."""
        files = (path for root in self.roots for path in root.glob("[ebop]*/**/*.yaml"))
        unknown, known = set(self.tuned_values(env)), set[str]()
        for path in files:
            known.update(re.findall(r"/tuned/(\w+)@", read_typed_text(path)))
            if unknown <= known:
                return
        name = min(map(str, unknown - known))
        raise InputError(
            f"env={env} has tuned values for {name}, which no option reads. "
            f"{suggest(name, known)} Your own option reads them with this line in its defaults: "
            f"optional /tuned/{name}@_here_: ${{env}}"
        )


def _matches(value: str, wanted: str) -> bool:
    """Tell whether a value is the wanted word, or a number in a range such as `5..16`."""
    low, is_range, high = wanted.partition("..")
    with contextlib.suppress(ValueError):
        if is_range:
            return float(low or "-inf") <= float(value) <= float(high or "inf")
    return value == wanted


def _is_block(condition: object, block: object) -> bool:
    is_condition = "=" in str(condition) or condition == "otherwise"
    return is_condition and isinstance(block, dict) and isinstance(block.get("choose", {}), dict)


def defaults_of(settings: Data) -> list[Any]:
    """Return the entries of a file's `defaults`. If that is no list, Hydra reports it later."""
    entries = settings.get("defaults")
    return entries if isinstance(entries, list) else []
