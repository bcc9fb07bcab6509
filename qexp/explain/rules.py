"""What only a rule system can tell: the worth of each rule, and why it acted as it did."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.task import Task
from qexp.evaluation.simulators import Simulator
from qexp.evaluation.tables import exact_returns
from qexp.policies.qrbs import RuleSystem
from qexp.policies.rule_candidates import ClosedForms
from qexp.quantum.diagrams import Diagrams
from qexp.quantum.rules import UNUSED

TWIN_EPISODES, GYMNASIUM_EPISODES = 2000, 30


def worth_of_rules(policy: RuleSystem, task: Task) -> tuple[Array, str]:
    """The return lost without each rule, and how it was measured."""
    targets = np.tile(policy.system.targets, (policy.size + 1, 1))
    targets[1 + np.arange(policy.size), np.flatnonzero(targets[0] != UNUSED)] = UNUSED
    variants = ClosedForms(Diagrams.from_rules(policy.system.with_targets(targets)))
    if task.model is not None:
        returns, method = (
            exact_returns(task.model, variants.decide(task.model.features))[0],
            "exact",
        )
    else:
        seeds = episode_seeds(0, Stream.EXPLAIN, TWIN_EPISODES if task.twin else GYMNASIUM_EPISODES)
        returns = Simulator(task, noisy=False).play(variants, seeds).returns.mean(axis=1)
        method = f"over {len(seeds)} episodes"
    return returns[0] - returns[1:], method


def firing_chances(policy: RuleSystem, features: Array) -> list[float]:
    ones = np.sin(policy.system.inputs.angles(features)[0] / 2) ** 2
    return [
        float(np.prod([ones[qubit] if value else 1 - ones[qubit] for qubit, value in rule.items()]))
        for rule, _ in policy.system.rules()
    ]
