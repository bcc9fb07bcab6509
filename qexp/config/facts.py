"""The facts that defaults depend on, and settling them and the options before composing.

A fact is a function from a draft of the config to a word, which a `when` block can test as it
tests an option: `actions=array`. To add one, put its function in `FACTS`. A fact is read only if
a chosen file asks about it, so it may be as expensive as making the env.
"""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from qexp.config import overrides as typed
from qexp.config.choices import Choices
from qexp.config.composed import resolved
from qexp.config.source import defaults_list
from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.nested import merged, with_values
from qexp.experiment.parts import build_part

#: `steps=few` holds under a budget of at most this many steps.
FEW_STEPS = 1_000_000
#: Conditions that have not settled after this many passes are taken to contradict each other.
MAX_PASSES = 20


def kind_of_actions(env: Data) -> str:
    """Make the env and name its actions: `listed`, `continuous` or an `array` of whole numbers."""
    controls = build_part("env", env, trust=True).declared_space.controls
    if controls is None:
        return "listed"
    return "continuous" if controls.continuous else "array"


FACTS: dict[str, Callable[[DictConfig], str]] = {
    "actions": lambda draft: kind_of_actions(resolved(draft, "env")),
    "steps": lambda draft: "few" if resolved(draft, "budget.env_steps") <= FEW_STEPS else "many",
}


def settle(
    roots: list[Path], config_name: str, lines: list[str], inherit: Callable[[DictConfig], None]
) -> Choices:
    """Find the files that a composition will merge, and the facts that they ask about.

    Hydra's defaults list names the files. A `when` block may change a file's own defaults, so
    Hydra is asked again until its list stays the same. No file's values are loaded for that.

    Args:
        roots: The folders of configs, the winning one first.
        config_name: The root config.
        lines: The overrides, as Hydra gets them.
        inherit: Lays over a draft the settings that come from another run.

    Returns:
        The choices under which to compose.

    Raises:
        InputError: If `when` blocks keep undoing each other's choices.
    """
    changes = [typed.parse(line) for line in lines if line.startswith(("++", "~"))]

    def read(fact: str, values: Data) -> str:
        # A value may be unset or wrong. The check of the composed config has the better message.
        with contextlib.suppress(InputError, OmegaConfBaseException, ValueError, TypeError):
            draft = OmegaConf.create(values)
            for change in changes:
                if change.is_delete():
                    parent, _, key = change.key_or_group.rpartition(".")
                    OmegaConf.select(draft, parent, default={}).pop(key, None)
                else:
                    OmegaConf.update(draft, change.key_or_group, change.value())
            inherit(draft)
            return FACTS[fact](draft)
        return "unknown"

    # Only these can bear on the list, so runs that differ in their values share one.
    lines = [line for line in lines if not re.match(r"\+\+|\W*hydra(?!\.searchpath)[./]", line)]
    choices, facts = Choices(roots, [line.replace("=", "/") for line in lines]), dict[str, str]()
    for _ in range(MAX_PASSES):
        entries = defaults_list(choices, config_name, lines)
        chosen = [*(name for name, _ in entries), *facts.values()]
        if chosen != choices.chosen:
            choices = Choices(roots, chosen)
        elif unread := (choices.asked & FACTS.keys()) - facts.keys():
            values: Data = {}
            for name, package in entries:
                settings = choices.read(name)
                values = merged(
                    values, with_values({}, {package: settings}) if package else settings
                )
            facts |= {fact: f"{fact}/{read(fact, values)}" for fact in unread}
        else:
            return choices
    raise InputError("The when blocks of these options undo each other's choices. Remove one.")
