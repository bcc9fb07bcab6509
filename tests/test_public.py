"""The names in public.yaml are all on offer."""

import importlib
from dataclasses import fields

import pytest
import yaml

from qexp.cli.usage import parser_of
from qexp.config.composer import Composer
from qexp.core.cost import Budget
from qexp.envs.grid import Grid
from qexp.envs.large_action_task import LargeActionTask
from qexp.envs.tables.task import LabelledTable
from qexp.experiment.schema import Evaluation, RunConfig
from qexp.policies.boltzmann import BoltzmannMachine
from qexp.policies.rule_list import RuleList
from qexp.sweeps.spec import Spec
from tests.conftest import ROOT

PUBLIC = yaml.safe_load((ROOT / "tests" / "public.yaml").read_text())


def keys_of(kind):
    return {key.name for key in fields(kind)}


def test_the_python_names_are_exactly_the_chosen_ones():
    for module, names in PUBLIC["python"].items():
        assert sorted(importlib.import_module(module).__all__) == sorted(names)


def test_verbs_keep_their_flags():
    for verb, flags in PUBLIC["verbs"].items():
        parser = parser_of(verb)
        assert set(flags) <= parser._option_string_actions.keys()


def test_shared_keys_remain():
    kinds = {
        "run": RunConfig,
        "budget": Budget,
        "evaluation": Evaluation,
        "env": Grid,
        "large_action": LargeActionTask,
        "warm": BoltzmannMachine,
        "table": LabelledTable,
        "sweep": Spec,
    }
    for where, keys in PUBLIC["keys"].items():
        assert set(keys) <= keys_of(kinds[where])


@pytest.mark.parametrize("group", PUBLIC["options"])
def test_options_remain_with_their_keys(group):
    catalogue, options = Composer().catalogue, PUBLIC["options"][group]
    assert set(options) <= catalogue.options(group).keys()
    sharp = {"qrbs": RuleList}
    for name, keys in options.items() if isinstance(options, dict) else ():
        assert set(keys) <= keys_of((catalogue.classes(group) | sharp)[name])
