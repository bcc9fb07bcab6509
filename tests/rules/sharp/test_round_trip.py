"""Whatever rules qexp writes, it reads back, and so does a reader that shares no code with it."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qexp.core.errors import InputError
from qexp.core.notices import QexpWarning
from qexp.envs.spaces.space import UNSEEN, Feature, Space
from qexp.rules.sharp import reading
from qexp.rules.sharp.circuit import Wiring
from qexp.rules.sharp.genome import Layout
from qexp.rules.sharp.lists import ABOVE, AT_LEAST, EQUAL, Condition, Rule, Rules, rounded
from qexp.rules.sharp.logic import without_redundancy
from qexp.rules.sharp.text import HEADING, rule_lines
from qexp.rules.sharp.variation import Variation
from tests.literal import follower
from tests.rules.sharp.test_sharp import decide, real, whole

PIECES = [
    *["if", "then", "else", "and", "or", "elif", "otherwise", "THEN", "missing", "true", "a", "A"],
    *["b", "C", "1", "1.0", "1e3", "2,5", '"0"', " ", " ", " - ", "2024-01-01", "\u00df", "ss"],
    *"()#?,.:-+*_&'\"\\<>=!%/\n\r\t\u2028\u00a0\u201c\u201d\u2013\u2265\u0301",
]
joined = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)


def read_rules(text, source, space):
    return reading.read_rules(text, source, space)[0]


@st.composite
def names(draw, count):
    """Many of them are like one before, since that is where a reader goes astray."""
    found = []
    while len(found) < count:
        name = draw(joined | st.text(min_size=1, max_size=6))
        if found and draw(st.booleans()):
            one, other = draw(st.sampled_from(found)), draw(st.sampled_from(found))
            alike = [one.swapcase(), one + name, f"{one} - {other}", f"{one}-{other}", one * 30]
            name = draw(st.sampled_from(alike))[:200]
        while name in found:
            name += "_"
        found.append(name)
    return tuple(found)


def dated(name, index, unit):
    return Feature(name, (index,), None, None, False, (19700.0, 19900.0), dates=unit)


@st.composite
def spaces(draw):
    columns, labels = draw(names(6)), draw(names(4))
    features = (
        real(columns[0], 0, missing=0.25),
        real(columns[1], 1),
        real(columns[2], 2),
        whole(columns[3], 3, 4, labels=labels),
        whole(columns[4], 4, 3),
        dated(columns[5], 5, draw(st.sampled_from(["day", "second"]))),
    )
    return Space(features, draw(names(3)))


def rows_for(space, rng):
    rows = space.typical_states(rng, 30)
    rows[:, :3] = (rows[:, :3] * 4).round() / 4
    per_day = 1 if space.features[5].dates == "day" else 86400
    rows[:, 5] = (rows[:, 5] * per_day).round() / per_day
    return rows


def cell(feature, x):
    if feature.labels:
        return "never seen before" if x == UNSEEN else feature.labels[int(x)]
    if feature.dates:
        return (datetime(1970, 1, 1) + timedelta(seconds=round(x * 86400))).isoformat()
    return None if x == feature.missing else x


def check_round_trip(space, seed):
    rng = np.random.default_rng(seed)
    rows, variation = rows_for(space, rng), Variation(Layout(space, 8, 3, 3), 3).seeded(rng)
    variation.examples = rows.tolist()
    rules = tuple(variation.rule(1 + place % 3) for place in range(8))
    system = variation.mutant(variation.widened(Rules(rules, seed % 3)), 4)
    system = variation.layout.decode(variation.layout.encode([system])[0])
    text = "\n".join([HEADING, *rule_lines(system, space)])
    assert read_rules(text.encode().decode(), "", space) == system
    rows[::4, 3] = UNSEEN
    follow = follower(text)
    for row, action in zip(rows.tolist(), decide(system, space, rows), strict=True):
        cells = {f.name: cell(f, x) for f, x in zip(space.features, row, strict=True)}
        assert follow(cells) == space.actions[action]


@settings(max_examples=60)
@given(spaces(), st.integers(0, 10**6))
def test_rules_come_back_whatever_the_names(space, seed):
    check_round_trip(space, seed)


@pytest.mark.slow
@settings(max_examples=600)
@given(spaces(), st.integers(0, 10**6))
def test_rules_come_back_for_many_more_names(space, seed):
    check_round_trip(space, seed)


SURVEY = Space(
    (
        whole("(Q1) status", 0, 2, labels=("married (civil)", "what then?")),
        real("# of rooms", 1),
        whole("team", 2, 3, labels=("R&D", "C#", "C")),
        dated("date", 3, "day"),
    ),
    ("C", "C#", "what then?", "x-and"),
)


def only(index, sign, value, action, default=0):
    return Rules((Rule((Condition(((index, 1.0),), sign, value),), action),), default)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("if (Q1) status = married (civil) then C#\nelse C", only(0, EQUAL, 0, 1)),
        ("if ((Q1) status = married (civil)) then c# # note\nelse C #", only(0, EQUAL, 0, 1)),
        ("if (Q1) status = what then? then what then?\nelse C#", only(0, EQUAL, 1, 2, 1)),
        ("if # of rooms > 3 then x-and\nelse C#", only(1, ABOVE, 3, 3, 1)),
        ("if team = C# then C\nelse C", only(2, EQUAL, 1, 0)),
        ("if team = R&D then C\nelse C", only(2, EQUAL, 0, 0)),
        ("if date >= 1970-02-01 then C#\nelse C", only(3, AT_LEAST, 31, 1)),
        ("if date > 1970-01-02 12:00 then C#\nelse C", only(3, ABOVE, 1.5, 1)),
    ],
)
def test_awkward_names_and_dates_need_no_quotes(typed, meant):
    assert read_rules(typed, "", SURVEY) == meant


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("else x-and#", "x-and# is not an action"),
        ("if date > 2024 then C\nelse C", "holds dates, and 2024 is not one"),
        ("if date > 01/02/2024 then C\nelse C", "Write the year first"),
    ],
)
def test_what_is_in_doubt_is_refused(typed, message):
    with pytest.raises(InputError, match=message):
        read_rules(typed, "", SURVEY)


@given(st.floats(-30_000, 30_000), st.integers(0, 3), st.sampled_from([1.0, -2.0]))
def test_a_threshold_becomes_a_date_that_divides_the_days_alike(value, sign, weight):
    raw = Condition(((3, weight),), sign, round(value, 2))
    days = np.zeros((5, 4))
    days[:, 3] = np.round(value / weight) + np.arange(-2, 3)
    condition = rounded(raw, SURVEY)
    assert condition.value % 1 == 0
    assert (condition.holds(days, SURVEY) == raw.holds(days, SURVEY)).all()


def test_a_threshold_between_two_seconds_comes_back():
    system = only(3, ABOVE, 0.123456789, 1)
    assert read_rules("\n".join(rule_lines(system, SURVEY)), "", SURVEY) == system


def test_the_last_rule_for_the_known_categories_is_not_the_default():
    typed = (
        "if (Q1) status = married (civil) then C\nif (Q1) status = what then? then C#\nelse x-and"
    )
    system = without_redundancy(read_rules(typed, "", SURVEY), SURVEY)
    rows, wiring = np.array([[code, 0, 0, 0] for code in (0, 1, UNSEEN)]), Wiring(system, SURVEY)
    assert decide(system, SURVEY, rows).tolist() == [0, 1, 3]
    patterns = (wiring.angles(rows) > 1) @ (1 << np.arange(wiring.gates.inputs))
    assert wiring.gates.truth_table()[patterns].tolist() == [1, 2, 8]


def test_an_edit_can_name_a_category_that_was_not_stored():
    stored = replace(SURVEY, features=(whole("team", 0, 3, labels=("", "sales", "")),))
    with pytest.warns(QexpWarning, match="do not name legal"):
        system, space = reading.read_rules("if team = legal then C#\nelse C", "", stored)
    assert rule_lines(system, space) == ['if team = legal then "C#"', "else C"]
    with pytest.warns(QexpWarning, match="Sales is read as sales"):
        assert read_rules("if team = Sales then C#\nelse C", "", stored) == only(0, EQUAL, 1, 1)
    with pytest.warns(QexpWarning, match="do not name Sales"):
        assert read_rules('if team = "Sales" then C#\nelse C', "", stored) == only(0, EQUAL, 0, 1)
