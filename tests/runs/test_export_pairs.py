"""Every pair of policy and encoding exports a policy.py that acts as the policy does."""

import functools
import itertools
import runpy

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qexp
from qexp.config.composer import Composer
from qexp.core.errors import InputError
from qexp.envs.spaces.space import UNSEEN
from qexp.experiment.training import assemble
from qexp.runs.export import standalone_source

COMPOSER = Composer()
SMALL = {
    "policy=vqc": "policy.qubits=2 policy.layers=2",
    "policy=dqn": "policy.hidden=[5]",
    "policy=mlp": "policy.hidden=[5]",
    "policy=rbm": "policy.hidden=[3]",
    "policy=qbm": "policy.hidden=[2]",
    "policy=dbm": "policy.hidden=[2,2]",
}
ENVS = {
    "a table": "env=csv env.path={table} env.label=y",
    "a choice": "env=blackjack",
    "numbers": "env=pendulum",
    "an array of choices": "env=large_action env.state_bits=2 env.action_bits=2",
}
#: The machines are one class, so they share the envs. Under ddqn they are warm, and else cold.
MACHINES = [
    ("rbm", "a choice"),
    ("rbm optimizer=ddqn", "a table"),
    ("dbm", "an array of choices"),
    ("dbm optimizer=ddqn", "numbers"),
    ("qbm", "a choice"),
    ("qbm optimizer=ddqn", "a choice"),
]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("table") / "rows.csv"
    columns = (
        rng.choice(["red", "green", "blue", "grey"], 90),
        rng.choice(["0", "1", "2"], 90),
        rng.choice(["", *map(str, rng.normal(size=60))], 90),
        np.datetime64("2024-01-01") + rng.integers(300, size=90),
        rng.choice(["a", "b", "c"], 90),
    )
    rows = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    path.write_text("\n".join(["colour,rooms,size,day,y", *rows]))
    return path


@functools.cache
def policy_for(env, policy, encoding, folder):
    """None if the pair does not fit."""
    words = f"{env} policy={policy} encoding={encoding} logger=none".split()
    small = [extra for word in words for extra in SMALL.get(word, "").split()]
    try:
        return assemble(COMPOSER.config([*words, *small]), folder).policy
    except InputError:
        return None


def shaken(value, rng):
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return rng.normal(size=value.shape).astype(value.dtype)
    return value


def randomize(policy, rng):
    if policy.name == "qrbs":
        policy.adopt(policy.random_genomes(rng, 1)[0])
    elif policy.name == "tree":
        states = policy.space.typical_states(rng, 60)
        policy.imitate(states, rng.integers(len(policy.space.actions), size=60), "gini", 0)
    else:
        policy.load({key: shaken(value, rng) for key, value in policy.parameters().items()})


def states_for(space, rng):
    """A table's also hold what no row that it learned from did."""
    states = space.typical_states(rng, 24)
    for column, feature in zip(states.T, space.features, strict=True):
        if feature.labels:
            column[rng.random(24) < 0.3] = UNSEEN
        elif feature.missing is not None:
            column[rng.random(24) < 0.4] *= 2.3
            column[rng.random(24) < 0.2] = feature.missing
    return states


def observation_of(space, state):
    if space.is_tabular:
        pairs = zip(space.features, state, strict=True)
        return [f.in_words(x) if f.labels or f.dates else x for f, x in pairs]
    return state


def check(policy, seed):
    rng, space, exported = np.random.default_rng(seed), policy.space, {}
    randomize(policy, rng)
    exec(standalone_source(policy), exported)
    for state in states_for(space, rng).tolist():
        observation = observation_of(space, state)
        assert np.allclose(exported["act"](observation), policy.act(observation), atol=1e-3)
        if space.controls is None:
            mask = rng.permutation(len(space.actions)) > 0
            assert exported["act"](observation, mask.tolist()) == policy.act(observation, mask)
        if hasattr(policy, "angles"):
            turns = exported["turns"](exported["read"](observation))
            assert np.allclose(np.pi * np.array(turns), policy.angles(observation), atol=1e-3)
    if not space.is_tabular:
        check_refusals(policy, exported["act"], spoilt(state))


def spoilt(observation):
    """Observations that are wrong in one way each."""
    for value in (np.nan, np.inf, -np.inf, None, "word", [0, 0]):
        yield [value, *observation[1:]]
    yield from ([*observation, 0], observation[:-1], [observation] * 2, None)


def check_refusals(policy, act, observations):
    for observation in observations:
        with pytest.raises(qexp.InputError):
            policy.act(observation)
        with pytest.raises((ValueError, TypeError) if policy.space.is_tabular else ValueError):
            act(observation)


def exported_from(run):
    return runpy.run_path(run.export()[0])


@pytest.mark.parametrize(
    ("env", "good", "bad"),
    [
        ("cartpole", [[0, 0, 0.1, 0]], list(spoilt([0, 0, 0.1, 0]))),
        ("blackjack", (14, 3, 0), [*spoilt([14, 3, 0]), (14.5, 3, 0), (14, 3, 2)]),
        ("grid_4x3", 3, [np.nan, np.inf, -1, 1000, 0.5, [0, 1]]),
    ],
)
def test_an_export_refuses_what_act_refuses(train, env, good, bad):
    run = train(f"env={env}", "optimizer.iterations=0")
    act = exported_from(run)["act"]
    assert act(good) == act(np.array(good)) == run.policy.act(good)
    check_refusals(run.policy, act, bad)
    for mask in ([True], [False] * len(run.policy.space.actions)):
        with pytest.raises(ValueError, match="mask"):
            act(good, mask)


def test_an_export_says_which_wrappers_make_its_observation(train):
    stack = "env.wrappers=[{name:FrameStackObservation,kwargs:{stack_size:2}}]"
    run = train("env=gym", "env.id=CartPole-v1", stack, "optimizer.iterations=0")
    exported, env = exported_from(run), gymnasium.make("CartPole-v1")
    with pytest.raises(ValueError, match=r"FrameStackObservation.*stack_size.*shape \(2, 4\)"):
        exported["act"](env.reset(seed=0)[0])
    stacked, _ = gymnasium.wrappers.FrameStackObservation(env, 2).reset(seed=0)
    assert exported["act"](stacked) == run.policy.act(stacked)


# These need envs of their own, beside which their exports are tested.
APART = {"eqc", "amplified", "projective"}
OTHERS = sorted(COMPOSER.catalogue.options("policy").keys() - APART - {"rbm", "dbm", "qbm"})


@pytest.mark.slow
@pytest.mark.parametrize(("policy", "env"), [*itertools.product(OTHERS, ENVS), *MACHINES])
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_every_pair_that_fits_acts_as_its_export(table, env, policy, seed):
    words, option = ENVS[env].format(table=table), policy.split()[0]
    kind = COMPOSER.catalogue.classes("policy")[option]
    encodings = COMPOSER.catalogue.fitting("encoding", {"policy": kind}, policy=option)
    fitting = filter(None, (policy_for(words, policy, name, table.parent) for name in encodings))
    # The other envs try every encoding, and this one adds only the form of its actions.
    made = list(itertools.islice(fitting, 1 if env == "an array of choices" else None))
    assert made or policy == "independent"
    for each in made:
        check(each, seed)


@pytest.mark.parametrize("pair", ["vqc angle", "table bins", "qrbs learned", "tree raw"])
def test_a_table_policy_acts_as_its_export(table, pair):
    policy = policy_for(ENVS["a table"].format(table=table), *pair.split(), table.parent)
    check(policy, 0)
