"""Writing rules.txt, with every digit that the policy has."""

import json
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from qexp.envs.space import MISSING, Space
from qexp.rules.sharp.lists import EQUAL, SIGNS, Condition, Rules

HEADING = "# The first line that holds decides."
_PLAIN = re.compile(r"[\w\-.,/%?'()]+( [\w\-.,/%?'()]+)*")
_KEYWORDS = {"if", "then", "else", "and", "or", "-"}


def folded(name: str) -> str:
    """Names that differ only in case, spacing or underscores are typed as each other."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())


def _named(names: Sequence[str], index: int, in_sum: bool = False) -> str:
    name = names[index]
    clear = _PLAIN.fullmatch(name) and not _KEYWORDS & set(name.lower().split())
    unique = sum(folded(other) == folded(name) for other in names) == 1
    numeric = in_sum and re.match(r"[\d.-]", name)
    return name if clear and unique and not numeric else json.dumps(name, ensure_ascii=False)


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
    return f"{text} {SIGNS[sign]} {shown}"


def rule_lines(system: Rules, space: Space) -> list[str]:
    lines = [
        f"{'else if' if place else 'if'} "
        f"{' and '.join(condition_text(each, space) for each in conditions)} "
        f"then {_named(space.actions, action)}"
        for place, (conditions, action) in enumerate(system.rules)
    ]
    return [*lines, f"else {_named(space.actions, system.default)}"]
