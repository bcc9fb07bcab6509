"""The text of an explanation, and which pictures go with it."""

import re
from pathlib import Path

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.core.files import write_atomically
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.space import Space
from qexp.envs.task import Task
from qexp.evaluation.episodes import Arena
from qexp.explain.decision_list import exact_list, fitted_list
from qexp.explain.rules import firing_chances, worth_of_rules
from qexp.pictures.episode import record_episode
from qexp.pictures.policy_map import draw_policy_map
from qexp.pictures.structure import draw_structure
from qexp.policies.base import Policy
from qexp.policies.qrbs import RuleSystem
from qexp.policies.rule_words import softness_lines
from qexp.runs.run import Run

EPISODES = 30
MAX_EXACT_STATES = 5000


def explain(run: Run, task: Task, observation: str | None) -> tuple[str, list[Path]]:
    policy, space = run.policy, run.policy.space
    asked = None if observation is None else _parse_observation(observation, space)
    arena, states = Arena(task.spec, task.space), space.all_states(MAX_EXACT_STATES)
    fit_seeds, check_seeds = episode_seeds(0, Stream.EXPLAIN, 2 * EPISODES).reshape(2, -1)
    if states is not None:
        plain = exact_list(space, policy.decide(states))
        accuracy = f"exact on all {len(states)} states"
    else:
        states = arena.play(policy.decide, fit_seeds, record=True).visited
        plain = fitted_list(states, policy.decide(states))
        fresh = arena.play(policy.decide, check_seeds, record=True)
        agreement = np.mean(plain.decide(fresh.visited) == policy.decide(fresh.visited))
        accuracy = (
            f"agrees on {agreement:.1%} of the steps of {EPISODES} other episodes, and returns "
            f"{arena.play(plain.decide, check_seeds).returns.mean():.4g} on them to the policy's "
            f"{fresh.returns.mean():.4g}"
        )
    sway = _sway(policy, states)
    taken = set(policy.decide(states).tolist())
    idle_features = [f.name for f, share in zip(space.features, sway, strict=True) if not share]
    idle_actions = [name for action, name in enumerate(space.actions) if action not in taken]
    sections = [
        [f"{policy.name} on {task.name}"],
        _own_terms(policy, task),
        [f"Net effect ({accuracy}):", *plain.lines(space)],
        [f"Unused features: {', '.join(idle_features) or 'none'}"],
        [f"Unused actions: {', '.join(idle_actions) or 'none'}"],
        [] if asked is None else _one_decision(policy, asked),
    ]
    text = "\n\n".join("\n  ".join(lines) for lines in sections if lines) + "\n"
    write_atomically(run.path / "explanation.txt", text)
    files = [
        run.path / "explanation.txt",
        draw_structure(run.path, policy),
        draw_policy_map(run.path / "policy_map.png", task, policy, states, sway),
        record_episode(run.path / "episode.gif", task, policy),
    ]
    return text, [path for path in files if path]


def _sway(policy: Policy, states: Array) -> Array:
    """For each feature, how often another state's value of it changes the action."""
    rng, actions = np.random.default_rng(0), policy.decide(states)
    shares = np.zeros(states.shape[1])
    for index, feature in enumerate(policy.space.features):
        few = feature.discrete and feature.count <= 64
        for column in np.unique(states[:, index]) if few else [rng.permutation(states[:, index])]:
            changed = states.copy()
            changed[:, index] = column
            shares[index] = max(shares[index], np.mean(policy.decide(changed) != actions))
    return shares


def _own_terms(policy: Policy, task: Task) -> list[str]:
    lines = policy.describe()
    if not isinstance(policy, RuleSystem):
        return ["Rules:", *lines] if lines else []
    worth, method = worth_of_rules(policy, task)
    worths = enumerate(zip(lines, worth, strict=True), 1)
    return [
        f"Rules, each with the return lost without it ({method}):",
        *(f"{number}. {line}  [{lost:.4g}]" for number, (line, lost) in worths),
        *(f"({line})" for line in policy.reading_guide()),
        *softness_lines(policy.system, policy.space),
    ]


def _one_decision(policy: Policy, features: Array) -> list[str]:
    space = policy.space
    values = (f"{f.name} = {x:g}" for f, x in zip(space.features, features[0], strict=True))
    lines = [f"At {', '.join(values)}:"]
    if isinstance(policy, RuleSystem):
        chances = enumerate(firing_chances(policy, features), 1)
        lines += [
            f"rule {number} fires with probability {chance:.4g}" for number, chance in chances
        ]
        z = policy.diagrams.expectations(features)[0]
        lines += [
            f"{name}: <Z> = {value:.4g}" for name, value in zip(space.actions, z, strict=True)
        ]
    elif (estimates := policy.action_values(features)) is not None:
        lines += [
            f"{name}: value {q:.4g}" for name, q in zip(space.actions, estimates[0], strict=True)
        ]
    return [*lines, f"chosen: {space.actions[policy.decide(features)[0]]}"]


def _parse_observation(text: str, space: Space) -> Array:
    """The features' values in order or, for a Discrete observation, its one number."""
    words = re.findall(r"[^\s,;()\[\]]+", text.lower())
    names = ", ".join(feature.name for feature in space.features)
    problem = InputError(f"--observation {text} does not fit. Give one value each for: {names}.")
    try:
        numbers = [float({"true": "1", "false": "0"}.get(word, word)) for word in words]
    except ValueError:
        raise problem from None
    packed = len(numbers) == 1 and space.packed
    if not (packed or len(numbers) == len(space.features)) or not np.isfinite(numbers).all():
        raise problem
    try:
        if packed:
            return space.read_checked(numbers[0])
        space.check(numbers)
    except (ValueError, TypeError) as error:
        raise InputError(f"--observation {text} does not fit: {error}.") from None
    return np.array([numbers])
