"""`qexp export`: the policy for use without qexp."""

from pathlib import Path
from pprint import pformat

import numpy as np

from qexp.core.files import write_atomically
from qexp.envs.space import Space
from qexp.policies.base import Policy
from qexp.runs.run import Run


def export(run: Run) -> list[Path]:
    files = {"policy.py": standalone_source(run.policy), **run.policy.exports()}
    for name, content in files.items():
        write_atomically(run.path / name, content)
    return [run.path / name for name in files]


def standalone_source(policy: Policy) -> str:
    # Names come from users, so they appear only as string literals.
    space = policy.space
    features = [(f.name, f.path, f.digit and (*f.digit, f.count)) for f in space.features]
    labels = {index: f.labels for index, f in enumerate(space.features) if f.labels}
    missing = {i: f.missing for i, f in enumerate(space.features) if f.missing is not None}
    return f'''"""A policy exported by qexp. Call act with a raw Gymnasium observation."""

import math

ACTIONS = {pformat(space.actions)}
DESCRIPTION = {pformat(policy.describe(), width=100)}
# Each feature: (name, path into the observation, None or a digit's (first, place, base)).
FEATURES = {pformat(features)}
# For a table's features: the names of the categories, and what stands in for a missing number.
LABELS = {pformat(labels, width=100, compact=True)}
MISSING = {pformat(missing)}


def read(observation):
    features = []
    for index, (_, path, digit) in enumerate(FEATURES):
        value = observation
        for key in path:
            value = value[key]
        if (index in LABELS or index in MISSING) and (value in (None, "") or value != value):
            value = MISSING.get(index, "missing")
        if index in LABELS and isinstance(value, str):
            value = LABELS[index].index(value)
        features.append(float((int(value) - digit[0]) // digit[1] % digit[2] if digit else value))
    return features


{policy.source()}{_even_preferences(policy.source())}

{_act_source(space)}'''


def _even_preferences(source: str) -> str:
    even = "\n\ndef preferences(features):\n    return [0] * len(ACTIONS)\n"
    return "" if "def preferences(" in source else even


def _act_source(space: Space) -> str:
    if space.controls is None:
        return f"""FIRST_ACTION = {space.first_action}


def act(observation, action_mask=None):
    # The mask has a truth value for each action, or is the info that may hold one.
    features = read(observation)
    action = decide(features)
    mask = action_mask.get("action_mask") if isinstance(action_mask, dict) else action_mask
    if mask is not None and not mask[action]:
        ranks = preferences(features)
        action = max((a for a in range(len(ACTIONS)) if mask[a]), key=lambda a: ranks[a])
    return FIRST_ACTION + action
"""
    kind = np.dtype(space.controls.dtype)
    number = "float" if kind.kind == "f" else "int"
    table = f"CHOICES = {pformat(space.choices.tolist())}\n" if space.actions else ""
    decided = "CHOICES[decide(read(observation))]" if table else "decide(read(observation))"
    return f'''{table}SHAPE = {space.controls.shape}


def act(observation):
    """The action as nested lists. Gymnasium takes it as an array of {kind}."""
    action = [{number}(value) for value in {decided}]
    for size in reversed(SHAPE):
        action = [action[start : start + size] for start in range(0, len(action), size)]
    return action[0]
'''
