"""A table's categories and dates are told in their own words, and unseen ones equal none."""

import numpy as np
import pytest

from qexp.encodings.angle import Angle
from qexp.encodings.bins import Bins
from qexp.encodings.factored import Factored
from qexp.encodings.onehot import OneHot
from qexp.encodings.raw import Raw
from qexp.envs.spaces.space import UNSEEN, Feature, Space
from qexp.policies.qrbs import RuleSystem
from qexp.policies.table import Table
from qexp.policies.tree import Tree

PORT = Feature("port", (0,), 0, 3, True, (0.0, 3.0), labels=("7", "10", "Cork", "Nice"))
ROOMS = Feature("rooms", (1,), 0, 3, True, (0.0, 3.0), missing=1.1)
DAY = Feature("day", (1,), None, None, False, (0.0, 60.0), dates="day")
FARE = Feature("fare", (1,), None, None, False, (0.0, 60.0), missing=10.5)


def ready(policy, encoding, *features):
    encoding.setup(Space(features, ("no", "yes")))
    policy.setup(encoding, np.random.default_rng(0))
    return policy


def tree_for(second, teacher):
    tree = ready(Tree(name="tree", max_depth=None), Raw(name="raw"), PORT, second)
    values = [*range(60), *filter(None, [second.missing])]
    rows = np.array([[port, x] for port in range(4) for x in values], float)
    tree.imitate(rows, teacher(*rows.T).astype(int), "gini", 0)
    return tree


def test_a_tree_names_categories_and_dates():
    tree = tree_for(DAY, lambda port, day: (port == 0) & (day > 31))
    assert tree.describe() == [
        "if port is not 7 then no",
        "if port is 7 and day up to 1970-02-01 then no",
        "if port is 7 and day after 1970-02-01 then yes",
    ]
    assert tree.decide(np.array([[0, 31], [0, 32], [UNSEEN, 32]])).tolist() == [0, 1, 0]
    assert tree.uses() == {0: {0}, 1: set()}


def test_a_tree_says_where_a_missing_number_goes():
    assert "if fare is missing then yes" in tree_for(FARE, lambda _, x: x == 10.5).describe()
    assert (
        "if fare below 29.5 or missing then yes" in tree_for(FARE, lambda _, x: x < 30).describe()
    )


def test_a_tree_that_compares_codes_is_told_by_their_names():
    tree, leaf = ready(Tree(name="tree", max_depth=1), Raw(name="raw"), PORT), [-1, -1]
    tests = {"feature": [0, *leaf], "threshold": [1.5, 0, 0], "equals": [False] * 3}
    tree.load(tests | {"children": [[1, 2], leaf, leaf], "action": [0, 0, 1]})
    assert tree.describe() == [
        "if port is not Cork or Nice then no",
        "if port is Cork or Nice then yes",
    ]


@pytest.mark.parametrize(
    "encoding", [Raw(name=""), Angle(name=""), OneHot(name=""), Factored(name="", bins=2)]
)
def test_an_unseen_category_has_a_vector_of_its_own(encoding):
    encoding.setup(Space((PORT,), ("no", "yes")))
    assert len(np.unique(encoding.vectors(np.arange(UNSEEN, 4.0)[:, None]), axis=0)) == 5


def test_an_unseen_category_has_the_mean_values_of_the_known_ones():
    policy = ready(Table(name="table"), Bins(name="bins", bins=2), PORT, ROOMS)
    policy.table[:] = np.arange(32).reshape(16, 2)
    rows = np.array([[UNSEEN, 1], [0, 0.9], [0, 40]])
    assert policy.action_values(rows).tolist() == [[14, 15], [2, 3], [6, 7]]


@pytest.mark.parametrize(
    ("controls", "words", "actions"),
    [
        ([[0, 0], [1, 0]], "port is 7", [0, 1, 0, 0, 0]),
        ([[0, 1], [1, 1]], "port is not 7, 10 or Cork", [1, 0, 0, 0, 1]),
        ([[2, 1], [3, 1]], "rooms is 3", [1] * 5),
    ],
)
def test_soft_rules_say_what_they_do_with_new_values(controls, words, actions):
    system = RuleSystem(name="qrbs", max_rules=1, conditions=None, new_conditions=1)
    policy = ready(system, Angle(name="angle"), PORT, ROOMS)
    policy.load(policy.parameters() | {"rules": [{"controls": controls, "action": 1}]})
    assert policy.describe() == [f"if {words} then yes"]
    assert policy.decide(np.array([[port, 4.0] for port in range(UNSEEN, 4)])).tolist() == actions
