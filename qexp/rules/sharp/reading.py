"""Reading rules as people type them. The text is parsed, and never run."""

import json
import math
import re
from collections.abc import Iterator, Sequence

from qexp.core.errors import InputError, suggest
from qexp.envs.space import MAX_FEATURES, MISSING, Feature, Space
from qexp.rules.sharp.lists import (
    EQUAL,
    MAX_CONDITIONS,
    MAX_RULES,
    SIGNS,
    Condition,
    Rule,
    Rules,
    Terms,
)
from qexp.rules.sharp.text import folded

MAX_LINE = 20_000
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"|\u201c[^\u201d]*\u201d|#.*')
_SPELLINGS = {
    "\u2265": ">=",
    "\u2264": "<=",
    "\u2260": "!=",
    "=>": ">=",
    "=<": "<=",
    "<>": "!=",
    "==": "=",
    "\u2212": "-",
    "\u2013": "-",
    "\u00d7": "*",
    "\u00b7": "*",
}
_FORM = "Write: if CONDITION and CONDITION then ACTION"


class _Mistake(Exception):
    """What is wrong with one line."""


def read_rules(text: str, source: str, space: Space) -> Rules:
    reader, rules, default = _Reader(space), list[Rule](), None
    for count, (number, line) in enumerate(reader.statements(text)):
        try:
            if not count and not re.search(r"(?i)[<>=]|\bthen\b|^(if|else|otherwise)\b", line):
                continue  # a title
            if default is not None:
                raise _Mistake("nothing can follow the else line. Move this one above it.")
            if len(rules) > MAX_RULES or len(line) > MAX_LINE:
                raise _Mistake(f"the limit is {MAX_RULES} rules of {MAX_LINE:,} characters.")
            rule = reader.rule(line)
        except _Mistake as mistake:
            raise InputError(f"{source}, line {number}: {mistake}") from None
        if rule.conditions:
            rules.append(rule)
        else:
            default = rule.action
    if default is None:
        raise InputError(
            f"{source} does not say what to do where no rule holds. End it with a line such as: "
            f"else {space.actions[0]}"
        )
    if len(rules) > MAX_RULES:
        raise InputError(f"{source} is past the limit of {MAX_RULES} rules. Shorten it.")
    return Rules(tuple(rules), default)


class _Reader:
    """Quoted names are set aside as `"0"`, `"1"` and so on, so that nothing in them is syntax."""

    def __init__(self, space: Space) -> None:
        self._space, self._quoted = space, list[str]()
        self._names = [feature.name for feature in space.features]
        spelt = (r"[\s_]+".join(map(re.escape, folded(name).split())) for name in self._names)
        known = sorted({*filter(None, spelt), *map(re.escape, self._names)}, key=len, reverse=True)
        name = rf'"\d+"|{"|".join(known)}|.+?'
        self._term = re.compile(
            rf"\s*([-+]?)\s*(?:([-+]?{_NUMBER})\s*\*\s*|({_NUMBER})\s+(?=[^\W\d]))?({name})"
            rf"\s*(?:\*\s*([-+]?{_NUMBER})\s*)?(?=[-+]|$)",
            re.IGNORECASE,
        )

    def _set_aside(self, found: re.Match[str]) -> str:
        if found[0].startswith("#"):
            return ""
        try:
            self._quoted.append(json.loads(found[0]))
        except ValueError:
            self._quoted.append(found[0][1:-1])
        return f'"{len(self._quoted) - 1}"'

    def statements(self, text: str) -> Iterator[tuple[int, str]]:
        """Each with its first line's number. A line that opens with `and` or `then` continues."""
        first, parts = 0, list[str]()
        for number, raw in enumerate(text.split("\n"), 1):
            line = _QUOTED.sub(self._set_aside, raw[: MAX_LINE + 1])
            line = " ".join(re.sub(r"^\s*\d+[.)]\s", "", line).split())
            for spelling, usual in _SPELLINGS.items():
                line = line.replace(spelling, usual)
            unfinished = parts and re.search(r"(?i)\b(and|then|else):?$", parts[-1])
            if line and parts and (unfinished or re.match(r"(?i)(and|then)\b", line)):
                parts.append(line)
            elif line:
                if parts:
                    yield first, " ".join(parts)
                first, parts = number, [line]
        if parts:
            yield first, " ".join(parts)

    def rule(self, line: str) -> Rule:
        opening = re.match(r"(?i)(else,? ?if|elif|if)\b|(else|otherwise)\b[:,]?", line)
        if not opening:
            word = self._shown(line.split()[0])
            hint = suggest(word, ["if", "else"], list_all=False)
            raise _Mistake(f"a line begins with if, else if or else, not {word}. {hint}{_FORM}")
        rest = line[opening.end() :]
        if opening[2]:
            return Rule((), self._action(rest))
        premise, *action = re.split(r"(?i),?\s*(?<![\w-])then(?![\w-]):?", rest, maxsplit=1)
        if not action:
            raise _Mistake(f"the word then is missing. {_FORM}")
        if re.search(r"(?i)\sor\s", premise):
            raise _Mistake("conditions can be joined only by and. For or, write a second rule.")
        conditions = re.split(r"(?i)\sand\s|&&?", premise)
        if len(conditions) > MAX_CONDITIONS:
            raise _Mistake(f"the limit is {MAX_CONDITIONS} conditions in a rule.")
        return Rule(tuple(map(self._condition, conditions)), self._action(action[0]))

    def _shown(self, text: str) -> str:
        def restored(found: re.Match[str]) -> str:
            return self._quoted[int(found[1])] if int(found[1]) < len(self._quoted) else found[0]

        return re.sub(r'"(\d+)"', restored, text.strip())

    def _choose(self, text: str, names: Sequence[str], kind: str) -> int:
        def loosely(name: str) -> str:
            same_numbers = re.sub(r"(?<=\d)\.0+\b|\+(?=\d)", "", folded(name))
            return same_numbers.rstrip(".;,").replace(" ", "")

        typed = self._shown(text)
        for form in (str, folded, loosely):
            found = [index for index, name in enumerate(names) if form(name) == form(typed)]
            if len(found) > 1:
                alike = " or ".join(f'"{names[index]}"' for index in found)
                raise _Mistake(f"{typed} could be {alike}. Write it exactly, in double quotes.")
            if found:
                return found[0]
        raise _Mistake(f"{typed or 'nothing':.80} is not {kind}. {suggest(typed[:80], names)}")

    def _action(self, text: str) -> int:
        return self._choose(text, self._space.actions, "an action of this env")

    def _condition(self, text: str) -> Condition:
        text = text.strip()
        text = text[1:-1] if text[:1] + text[-1:] == "()" else text
        left, *rest = re.split(r"([<>!] ?=|[<>=])", text)
        if len(rest) != 2:
            raise _Mistake(
                f"{self._shown(text):.80} is not one comparison. Use one of {' '.join(SIGNS)}, "
                "and join two comparisons with and."
            )
        if comma := re.search(r"\d+,\d+", left + " " + rest[1].strip()):
            labels = (label for f in self._space.features for label in (f.name, *(f.labels or ())))
            if not any(comma[0] in label for label in labels):
                fixed = comma[0].replace(",", ".")
                raise _Mistake(f"{comma[0]} has a comma. If that is a decimal one, write {fixed}.")
        terms, sign = self._sum(left.strip()), SIGNS.index(rest[0].replace(" ", ""))
        features = [self._space.features[index] for index, _ in terms]
        if sign >= EQUAL and (len(terms) > 1 or terms[0][1] != 1):
            raise _Mistake("= and != take one feature. Compare a sum by >, >=, < or <=.")
        if sign < EQUAL and (named := next((f for f in features if f.labels), None)):
            raise _Mistake(f"{named.name} holds categories. Compare it by = or !=.")
        return Condition(terms, sign, self._value(rest[1], features[0], sign))

    def _sum(self, text: str) -> Terms:
        terms, position = list[tuple[int, float]](), 0
        while position < len(text) or not terms:
            if not (found := self._term.match(text, position)) or len(terms) == MAX_FEATURES:
                raise _Mistake(f"a comparison needs 1 to {MAX_FEATURES} features on its left.")
            minus, times, beside, name, after = found.groups()
            weight = _finite(times or beside or "1") * _finite(after or "1")
            index = self._choose(name, self._names, "a feature of this env")
            terms.append((index, -weight if minus == "-" else weight))
            position = found.end()
        return tuple(terms)

    def _value(self, text: str, feature: Feature, sign: int) -> float:
        if feature.labels:
            return self._choose(text, feature.labels, f"a value of {feature.name}")
        word = self._shown(text).lower().replace(" ", "")
        if word == MISSING and sign >= EQUAL and feature.missing is not None:
            return feature.missing
        word = {"true": "1", "false": "0"}.get(word, word)
        if not re.fullmatch(rf"[-+]?{_NUMBER}", word):
            raise _Mistake(
                f"{self._shown(text) or 'nothing':.80} is not a number. Put the features on the "
                "left, and one number on the right."
            )
        value, (low, high) = _finite(word), feature.usual
        if sign >= EQUAL and feature.discrete and (value % 1 or not low <= value <= high):
            raise _Mistake(f"{feature.name} is a whole number from {low:g} to {high:g}.")
        return value


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise _Mistake(f"{text:.80} is too large a number.")
    return value
