"""A reader of rules.txt that shares no code with qexp, and does just what the lines say."""

import json
import operator
import re
from datetime import datetime

SIGNS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
}
WORD = re.compile(r'"(?:[^"\\]|\\.)*"|[^ ]+')


def _split(words, *separators):
    """Each part, after the separator that stands before it."""
    parts = [(None, [])]
    for word in words:
        if word in separators:
            parts.append((word, []))
        else:
            parts[-1][1].append(word)
    return parts


def _name(words):
    return json.loads(words[0]) if words[0].startswith('"') else " ".join(words)


def _condition(words):
    (_, left), (sign, right) = _split(words, *SIGNS)
    terms = []
    for before, term in _split(left, "+", "-"):
        weight, name = (float(term[0]), term[2:]) if "*" in term else (1, term)
        terms.append((-weight if before == "-" else weight, _name(name)))
    return terms, sign, _name(right)


def _holds(condition, values):
    terms, sign, right = condition
    first = values[terms[0][1]]
    by_name = sign in ("=", "!=")
    if by_name and (first is None or right == "missing"):
        return SIGNS[sign]("missing" if first is None else first, right)
    if any(values[name] is None for _, name in terms):
        return False
    if isinstance(first, str) and by_name:
        return SIGNS[sign](first, right)
    if isinstance(first, str):
        return SIGNS[sign](datetime.fromisoformat(first), datetime.fromisoformat(right))
    total = 0.0
    for weight, name in terms:
        total += weight * float(values[name])
    return SIGNS[sign](total, float(right))


def _formula(words):
    """The name, and each term's (weight, feature). A bare number has no feature."""
    (_, name), (_, right) = _split(words, "=")
    terms = []
    for before, term in _split(right, "+", "-"):
        if len(term) == 1 and re.fullmatch(r"-?[\d.]+", term[0]):
            weight, feature = float(term[0]), None
        else:
            weight, feature = (float(term[0]), _name(term[2:])) if "*" in term else (1, _name(term))
        terms.append((-weight if before == "-" else weight, feature))
    return _name(name), terms


def _conclusion(words):
    if "=" not in words:
        return _name(words)
    apart = []
    for word in words:
        apart += [word[:-1], ","] if word.endswith(",") else [word]
    return dict(_formula(each) for _, each in _split(filter(None, apart), ","))


def _value(terms, values):
    total = 0.0
    for weight, name in terms:
        total += weight if name is None else weight * float(values[name])
    return total


def follower(text):
    """A function from a dict of the features' values to the name of an action.

    Formulas give a dict of numbers instead, which the caller clips to the action's bounds.
    Categories and ISO dates are given as text, and a missing value as None.
    """
    rules = []
    # An indented line belongs to the one above it.
    for line in re.sub(r"\n +", " ", text).splitlines():
        words = WORD.findall(line)
        if words[:1] == ["if"] or words[:2] == ["else", "if"]:
            (_, premise), (_, action) = _split(words[words.index("if") + 1 :], "then")
            conditions = [_condition(each) for _, each in _split(premise, "and")]
            rules.append((conditions, _conclusion(action)))
        elif words[:1] == ["else"]:
            rules.append(([], _conclusion(words[1:])))

    def follow(values):
        action = next(act for own, act in rules if all(_holds(each, values) for each in own))
        if isinstance(action, str):
            return action
        return {name: _value(terms, values) for name, terms in action.items()}

    return follow
