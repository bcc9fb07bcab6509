"""What only a rule system can tell: the worth of each rule, and why it acted as it did."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cost import Meter
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.task import Task
from qexp.evaluation.candidates import Candidates
from qexp.evaluation.exact import action_tables, exact_returns
from qexp.evaluation.objective import Objective
from qexp.rules.soft.candidates import ClosedForms
from qexp.rules.soft.diagrams import Diagrams
from qexp.rules.soft.systems import UNUSED, RuleSystems

TWIN_EPISODES, GYMNASIUM_EPISODES = 2000, 30


def without_each_rule(system: RuleSystems) -> Candidates:
    """The system itself, and then one variant for each rule, which lacks it."""
    active = np.flatnonzero(system.targets[0] != UNUSED)
    targets = np.tile(system.targets, (len(active) + 1, 1))
    targets[1 + np.arange(len(active)), active] = UNUSED
    return ClosedForms(Diagrams.from_rules(system.with_targets(targets)))


def with_worths(lines: list[str], variants: Candidates, task: Task) -> list[str]:
    """A heading, and each rule's line with the return that is lost without it."""
    if task.transition_model is not None:
        returns = exact_returns(
            task.transition_model, action_tables(variants, task.transition_model, task.space)
        )[0]
        method = "exact"
    else:
        episodes = TWIN_EPISODES if task.dataset or task.simulation.twin else GYMNASIUM_EPISODES
        seeds, method = episode_seeds(0, Stream.EXPLAIN, episodes), f"over {episodes} episodes"
        returns = Objective(task, Meter())(variants, seeds).returns.mean(axis=1)
    worths = enumerate(zip(lines, returns[0] - returns[1:], strict=True), 1)
    return [
        f"Rules, each with the return lost without it ({method}):",
        *(f"{number}. {line}  [{lost:.4g}]" for number, (line, lost) in worths),
    ]


def firing_chances(system: RuleSystems, features: Array) -> list[float]:
    ones = np.sin(system.inputs.angles(features)[0] / 2) ** 2
    return [
        float(np.prod([ones[qubit] if value else 1 - ones[qubit] for qubit, value in rule.items()]))
        for rule, _ in system.rules()
    ]
