"""The names and the order of a report's settings and envs: by the user's labels, or plain."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from qexp.config import overrides as typed
from qexp.config.choices import Choices
from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.locations import CONF
from qexp.core.nested import flatten
from qexp.reports.groups import Group, as_override, words_in
from qexp.reports.plain import plain_env, plain_value, plain_word

#: Overrides and their name, or texts such as "policy=vqc:Our circuit".
Labels = Mapping[str, str] | Sequence[str]
SEPARATOR = ", "
_SETTING_COLUMNS = ("setting", "a", "b")


class _Label(NamedTuple):
    words: frozenset[str]
    name: str


def _folded(word: str) -> str:
    """So that 0.10 is 0.1, False is false and [8,8] is [8, 8]."""
    try:
        ((key, value),) = typed.values([word]).items()
        word = as_override(key, value)
    except InputError:
        pass
    return _bare(word)


def _bare(word: str) -> str:
    return re.sub(r"[\s'\"]|python/", "", word).casefold()


class Names:
    """A label holds for every setting that has all of its values, and the longest one wins."""

    def __init__(self, groups: list[Group], labels: Labels = ()) -> None:
        self._groups = groups
        #: For each setting, all the overrides that describe it. They are needed only for labels.
        self._facts = {group: _facts_of(group) for group in groups} if labels else {}
        listed = [labels] if isinstance(labels, str) else labels
        pairs = listed.items() if isinstance(listed, Mapping) else map(self._split, listed)
        given = [self._checked(keys, name) for keys, name in pairs]
        self._of_envs = [each for each in given if _is_about_env(each.words)]
        self._labels = [each for each in given if not _is_about_env(each.words)]
        self._defaults = _default_words(groups)
        self._label_of = functools.cache(self._best_label)
        # `_ambiguous` tries the names out, as they are while none is known to be ambiguous.
        self._alike = set[str]()
        self._alike = self._ambiguous()

    def _holds(self, keys: str) -> bool:
        words = {*map(_folded, words_in(keys))}
        return bool(words) and any(words <= facts for facts in self._facts.values())

    def _split(self, text: str) -> tuple[str, str]:
        """Keys and names may both hold colons."""
        splits = [(text[: at.start()], text[at.end() :]) for at in re.finditer(":", text)]
        if not splits:
            raise InputError(f"--label {text} has no name. Write it as 'policy=vqc:Our circuit'.")
        return next((each for each in splits[::-1] if self._holds(each[0])), splits[-1])

    def _checked(self, keys: str, name: object) -> _Label:
        if not self._holds(keys := str(keys).strip()):
            known = "; ".join([*dict.fromkeys(group.label for group in self._groups)][:8])
            raise InputError(f"The label for {keys} fits no setting. These runs have: {known}.")
        if not (name := " ".join(str(name).split())):
            raise InputError(f"The label for {keys} is empty. Give it a name.")
        return _Label(frozenset(map(_folded, words_in(keys))), name)

    def _ambiguous(self) -> set[str]:
        """The settings whose plain names would be another's, and which so keep their keys."""
        bearers = defaultdict(set)
        for group in self._groups:
            bearers[group.env, self._name(group.label)].add(group.label)
        for (_, name), settings in bearers.items():
            if len({*map(self._label_of, settings)}) > 1:
                raise InputError(f"Two settings would both be called {name}. Change one label.")
        return {each for settings in bearers.values() if len(settings) > 1 for each in settings}

    def _best_label(self, setting: str) -> _Label | None:
        """`setting` may also be that of a curve, which leaves a key out or adds those of a test."""
        if not self._labels:
            return None
        own, kin = {*words_in(setting)}, defaultdict(list)
        for group in self._groups:
            theirs = {*words_in(group.label)}
            if own <= theirs or theirs <= own:
                kin[own == theirs].append(self._facts[group])
        shared = set.intersection(*(kin[True] or kin[False] or [set()]))
        changed = {word.partition("=")[0] for word in own}
        facts = {*map(_folded, own), *(f for f in shared if f.partition("=")[0] not in changed)}
        fitting = [label for label in self._labels if label.words <= facts]
        return max(fitting, key=lambda label: len(label.words), default=None)

    def _name(self, setting: str, plain: bool = True) -> str:
        """A label is followed by what tells apart the settings that bear it."""
        left_out = set() if setting in self._alike else self._defaults
        words = [word for word in words_in(setting) if word not in left_out]
        spell = plain_word if plain else str
        if (label := self._label_of(setting)) is None:
            return (SEPARATOR if plain else " ").join(map(spell, words))
        bearers = [g.label for g in self._groups if self._label_of(g.label) == label]
        shared = set.intersection(*[{*words_in(each)} for each in bearers] or [set()])
        rest = (word for word in words if word not in shared and _folded(word) not in label.words)
        return SEPARATOR.join([label.name, *map(spell, rest)])

    def setting(self, setting: str, plain: bool = True) -> str:
        """Without `plain`, a setting that has no label keeps its keys, which programs can read."""
        if self._label_of(setting):
            return self._name(setting, setting not in self._alike)
        return setting if setting in self._alike else self._name(setting, plain)

    def env(self, env: str, plain: bool = True) -> str:
        if (place := self._place_of_env(env)) < len(self._of_envs):
            return self._of_envs[place].name
        if not plain:
            return env
        ids = {str(group.setting.get("env.id")) for group in self._groups if group.env == env}
        return plain_value("id", ids.pop()) if env == "gym" and len(ids) == 1 else plain_env(env)

    def _place_of_env(self, env: str) -> int:
        words = [label.words for label in self._of_envs] + [own := {_folded(f"env={env}")}]
        return words.index(own)

    def order(self, setting: str) -> tuple[int, list[tuple[str, float]]]:
        """By the labels, and then by the keys, with 2 before 10."""
        label = self._label_of(setting)
        pieces = re.findall(r"(\D*)(\d+(?:\.\d+)?(?:e-?\d+)?)?", setting)
        place = self._labels.index(label) if label else len(self._labels)
        return place, [(text, float(number or -1)) for text, number in pieces]

    def ordered(self) -> list[Group]:
        return sorted(
            self._groups, key=lambda g: (self._place_of_env(g.env), g.env, self.order(g.label))
        )

    def applied(self, rows: Iterable[Data], plain: bool = True) -> list[Data]:
        """The rows with names in their columns of settings and of envs."""
        envs, known = {group.env for group in self._groups}, dict[tuple[bool, str], str]()

        def named(column: str, value: str) -> str:
            is_env = column == "env" and value in envs
            if not (is_env or (column in _SETTING_COLUMNS and value)):
                return value
            if (is_env, value) not in known:
                known[is_env, value] = (self.env if is_env else self.setting)(value, plain)
            return known[is_env, value]

        return [{column: named(column, value) for column, value in row.items()} for row in rows]


def _env_defaults(env: str) -> Data:
    """The values in a shipped env's files. Composing them would make the env, and run its code."""
    if env not in (file.stem for file in (CONF / "env").glob("*.yaml")):
        return {}
    defaults: Data = {}
    for layer in Choices([CONF], {}).layers(f"env/{env}"):
        defaults |= flatten({"env": layer.get("env", layer)})
    return defaults | {"env.solved": defaults.get("env.shipped.solved")}


def _default_words(groups: list[Group]) -> set[str]:
    """The overrides that only repeat a value of the env's own, in every setting that has them."""
    defaults = {env: _env_defaults(env) for env in {group.env for group in groups}}
    usual, changed = set[str](), set[str]()
    for group in groups:
        for key, value in group.setting.items():
            is_default = (key, value) in defaults[group.env].items()
            (usual if is_default else changed).add(as_override(key, value))
    return usual - changed


def _facts_of(group: Group) -> set[str]:
    values = (group.spelt | group.setting).items()
    words = [*(as_override(key, value) for key, value in values), *words_in(group.label)]
    return set(map(_bare, words))


def _is_about_env(words: frozenset[str]) -> bool:
    return len(words) == 1 and min(words).startswith("env=")
