"""The rule sets that Cuellar, Pegalajar and Cano describe, on their angle encoding."""

import numpy as np

from qexp.config.composer import Composer
from qexp.experiment.training import assemble

# ({qubit: value}, action). FrozenLake's qubits are the row's two bits, then the column's.
RULES = {
    "cartpole": [({3: 0}, 0), ({2: 1}, 1)],
    "frozenlake": [({}, 2), ({0: 0, 2: 1, 3: 0}, 1), ({0: 1, 1: 0, 2: 1, 3: 0}, 1)],
    "acrobot": [({5: 0}, 0), ({1: 0, 3: 0}, 2), ({5: 1}, 2)],
}


def parts_for(*overrides):
    job = Composer().job(["logger=none", *overrides])
    return assemble(job.config, job.folder)


def set_rules(policy, rules):
    listed = [{"controls": list(controls.items()), "action": action} for controls, action in rules]
    policy.load(policy.parameters() | {"rules": listed})


def paper_policy(env, *overrides):
    parts = parts_for(f"env={env}", "encoding=angle", *overrides)
    set_rules(parts.policy, RULES[env])
    return parts.task, parts.policy


def observations_of(task, count, seed=0):
    """Raw observations from random play."""
    env, rng = task.make(), np.random.default_rng(seed)
    seen = [env.reset(seed=seed)[0]]
    while len(seen) < count:
        (action,) = task.space.env_actions(rng.integers(len(task.space.choices), size=1))
        observation, _, terminated, truncated, _ = env.step(action)
        seen.append(env.reset()[0] if terminated or truncated else observation)
    return seen
