"""A reader of rules.txt that shares no code with qexp, and does just what the lines say."""

import json
import operator
import re

SIGNS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
}


def _name(text):
    return json.loads(text) if text.startswith('"') else text


def _condition(text):
    left, sign, right = re.split(r" (>=|<=|!=|>|<|=) ", text)
    terms = []
    for term in left.replace(" - ", " + ~").split(" + "):
        weight, _, name = term.lstrip("~").rpartition(" * ")
        terms.append((float(weight or 1) * (-1 if term[0] == "~" else 1), _name(name)))
    return terms, sign, right


def _holds(condition, values):
    terms, sign, right = condition
    first = values[terms[0][1]]
    if sign in ("=", "!=") and (isinstance(first, str) or first is None or right == "missing"):
        return SIGNS[sign]("missing" if first is None else first, _name(right))
    total = 0.0
    for weight, name in terms:
        if values[name] is None:
            return False
        total += weight * float(values[name])
    return SIGNS[sign](total, float(right))


def follower(text):
    """A function from a dict of the features' values to the name of an action."""
    rules = []
    for line in text.splitlines():
        if found := re.fullmatch(r"(?:else )?if (.*) then (.*)", line):
            rules.append((list(map(_condition, found[1].split(" and "))), _name(found[2])))
        elif line.startswith("else "):
            rules.append(([], _name(line[5:])))

    def follow(values):
        return next(act for own, act in rules if all(_holds(each, values) for each in own))

    return follow
