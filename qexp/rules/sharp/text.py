"""Writing rules.txt, with every digit that the policy has."""

import json
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from qexp.envs.spaces.space import MISSING, Space, date_text, date_value
from qexp.rules.sharp.lists import EQUAL, SIGNS, Condition, Rules

HEADING = "# The first line that holds decides."
_PLAIN = re.compile(r"[\w\-.,/%?'()]+( [\w\-.,/%?'()]+)*")
#: A longer name is easier to tell from the words around it in quotes.
_MAX_PLAIN = 48
_LIKE_SYNTAX = re.compile(r"(?i)\b(if|then|else|and|or)\b|(?<!\S)-(?!\S)|^\(|,$")


def folded(name: str) -> str:
    """Names that differ only in case, spacing or underscores are typed as each other."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())


def _named(names: Sequence[str], index: int, in_sum: bool = False) -> str:
    name = names[index]
    if len(name) > _MAX_PLAIN or not _PLAIN.fullmatch(name) or _LIKE_SYNTAX.search(name):
        return _quoted(name)
    own, others = folded(name), [folded(other) for other in (*names[:index], *names[index + 1 :])]
    like_a_sum = in_sum and (
        re.match(r"[\d.-]", name) or any(_extends(*sorted((own, other))) for other in others)
    )
    return _quoted(name) if own in others or like_a_sum else name


def _extends(short: str, long: str) -> bool:
    """Whether `long` reads like a sum that begins with `short`, as `high - low` does."""
    return long.startswith(short) and long[len(short) :].lstrip().startswith(("-", "+"))


def _quoted(name: str) -> str:
    """A JSON string, in which all that an editor would hide or break the line at is escaped."""
    text = json.dumps(name, ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


def _number(value: float) -> str:
    return np.format_float_positional(value + 0.0, trim="-")


def condition_text(condition: Condition, space: Space) -> str:
    names, (terms, sign, value) = [feature.name for feature in space.features], condition
    text = ""
    for index, weight in terms:
        if text:
            text, weight = f"{text} {'-' if weight < 0 else '+'} ", abs(weight)
        text += f"{_number(weight)} * " * (weight != 1) + _named(names, index, in_sum=True)
    feature, shown = space.features[terms[0][0]], _number(value)
    if sign >= EQUAL and feature.labels:
        shown = _named(feature.labels, int(value))
    elif sign >= EQUAL and value == feature.missing:
        shown = MISSING
    elif feature.dates and terms == ((terms[0][0], 1),):
        if date_value(date_text(value)) == value:
            shown = date_text(value)
        else:
            # No date gives these digits back. With a weight, it is read as a number of days.
            text = f"1 * {text}"
    return f"{text} {SIGNS[sign]} {shown}"


def rule_lines(system: Rules, space: Space) -> list[str]:
    lines = [
        f"{'else if' if place else 'if'} "
        f"{' and '.join(condition_text(each, space) for each in conditions)} "
        f"then {_named(space.actions, action)}"
        for place, (conditions, action) in enumerate(system.rules)
    ]
    return [*lines, f"else {_named(space.actions, system.default)}"]
