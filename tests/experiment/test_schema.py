from dataclasses import dataclass, field

import pytest

from qexp.config.composer import Composer
from qexp.experiment import schema
from qexp.experiment.schema import abridged, comparable
from qexp.policies.table import Table


@dataclass(kw_only=True, eq=False)
class LaterTable(Table):
    added: int = 3


@dataclass(kw_only=True, eq=False)
class LaterConfig(schema.RunConfig):
    group: dict = field(default_factory=lambda: {"_target_": f"{__name__}.LaterTable"})


@pytest.mark.parametrize(("value", "same"), [(3, True), (4, False)])
def test_a_new_key_or_group_changes_nothing_at_its_default(monkeypatch, value, same):
    monkeypatch.setattr(schema, "RunConfig", LaterConfig)
    node = {"_target_": f"{__name__}.LaterTable"}
    stored = Composer().config(["policy=table"]) | {"policy": node}
    for group in ("policy", "group"):
        today = stored | {group: node | {"added": value}}
        assert (comparable(today) == comparable(stored)) == same


def test_an_empty_argument_of_an_env_still_counts():
    first, second = ({"env": {"kwargs": kwargs}} for kwargs in ({"map_name": None}, {}))
    assert comparable(first) != comparable(second)


def test_a_stored_circuit_is_shown_by_its_digest():
    first, second = (
        abridged({"teacher": {"policy": {"definition": {"gates": [gate] * 500}}}}) for gate in "xy"
    )
    assert first != second and len(str(first)) < 80
