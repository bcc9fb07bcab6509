"""Every pair of options either fits or is refused, as the components' declarations say."""

import functools
import importlib.util
import itertools
import re
import zlib

import numpy as np
import pytest

import qexp
from qexp.config.composer import Composer
from qexp.core.seeds import Stream
from qexp.experiment.parts import build_part, unmet_needs
from qexp.experiment.retest import final_task
from tests.conftest import RELEASED

GROUPS = ("env", "policy", "encoding", "optimizer", "backend", "curriculum")
SEARCH = "optimizer.population=2 optimizer.episodes=1 optimizer.validation_episodes=0"
ON_POLICY = "optimizer.envs=2 optimizer.epochs=1 optimizer.validation_episodes=1"
# What an option cannot do without, and what keeps its run short.
EXTRAS = {
    "env=gym": "env.id=MountainCar-v0",
    "env=grid": "env.layout=[SP,.G]",
    "env=large_action": "env.state_bits=2 env.action_bits=2",
    "env=csv": f"env.path={RELEASED / 'table.csv'}",
    "env=tsp": "env.cities=3",
    "env=ghz": "env.qubits=2",
    "curriculum=ramp": "curriculum.start.max_steps=3",
    "policy=qrbs": "policy.max_rules=2",
    "policy=dbm": "policy.hidden=[2,2]",
    "encoding=factored": "encoding.bins=2",
    "encoding=bins": "encoding.bins=2",
    "encoding=learned": "encoding.qubits=1",
    "optimizer=chc": SEARCH,
    "optimizer=random": SEARCH,
    "optimizer=cmaes": SEARCH.replace("=2", "=4"),
    "policy=vqc": "policy.qubits=2 policy.layers=1 policy.rotations=[ry]",
    "optimizer=ppo": f"{ON_POLICY} optimizer.steps=1",
    "optimizer=reinforce": ON_POLICY,
    "optimizer=sac": "optimizer.steps=2 optimizer.batch=2 optimizer.critic=[4]",
    "optimizer=episodic": "optimizer.early_stop=false",
    "policy=dqn": "policy.hidden=[4]",
    "optimizer=ddqn": "optimizer.validation_episodes=1 optimizer.warmup=0 optimizer.batch=2 "
    "optimizer.reward_scale=1 optimizer.train_every=1 optimizer.early_stop=false",
    "optimizer=distill": "optimizer.samples=4 teacher.optimizer.iterations=1",
    "backend=aer_shots": "backend.shots=4",
    "backend=aer_noisy": "backend.shots=4",
    "backend=density": "backend.shots=4",
    "backend=ibm": "backend.budget=999 backend.shots=1",
    "backend=dwave": "backend.solver=mock backend.budget=999 backend.reads=2",
}
NEED_THEIR_OWN_ENV = {
    *("optimizer=sac", "optimizer=episodic", "policy=amplified", "policy=projective", "policy=eqc")
}
SHORT = (
    "optimizer.iterations=1 env.max_steps=2 evaluation.episodes=1 evaluation.validation_episodes=1"
)


def overrides_for(choices):
    words = [word for choice in choices for word in (choice, *EXTRAS.get(choice, "").split())]
    if "backend=ibm" in choices:
        # The larger snapshot is slow to simulate, and only rule systems need its qubits.
        words.append(f"backend.device=fake_{'guadalupe' if 'policy=qrbs' in choices else 'manila'}")
    return words


@functools.cache
def declared():
    """Every combination, and whether its declarations fit."""
    composer = Composer()
    options = {group: composer.catalogue.classes(group) for group in GROUPS[1:]}

    def built(group, name):
        config = composer.plain(composer.compose(overrides_for([f"{group}={name}"])))
        return build_part(group, config[group], trust=True)

    names = set(composer.catalogue.options("env"))
    names -= (
        set() if importlib.util.find_spec("Box2D") else {"lunarlander", "lunarlander_continuous"}
    )
    options["env"] = {name: built("env", name) for name in sorted(names)}
    changes = {
        name: {key for stage in built("curriculum", name).stages for key in stage.env}
        for name in options["curriculum"]
    }
    fits = {}
    for chosen in itertools.product(*(options[group] for group in GROUPS[:-1])):
        parts = {group: options[group][name] for group, name in zip(GROUPS, chosen, strict=False)}
        parts["policy"] = composer.catalogue.policy_beside(*chosen[1:4]) or parts["policy"]
        met = not any(unmet_needs(parts))
        for name, keys in changes.items():
            fits[tuple(map("=".join, zip(GROUPS, (*chosen, name), strict=True)))] = (
                met and keys <= vars(parts["env"]).keys()
            )
    return fits


def pairs(choices):
    return set(itertools.combinations(choices, 2))


def may_be_past_a_limit(choices):
    """Soft rules have a qubit for each feature and each action, and `density` takes ten in all.

    Hopper's 38 are too many for any circuit, and its 11 features do not split among 3 joints.
    GHZ's 18 are too many for the fake device.
    """
    is_soft = "policy=qrbs" in choices and "encoding=sharp" not in choices
    if "env=hopper" in choices:
        return "policy=independent" in choices or (is_soft and "backend=exact" not in choices)
    if is_soft and {"env=ghz", "backend=ibm"} <= set(choices):
        return True
    return is_soft and "backend=density" in choices and "env=cartpole" not in choices


def covering(features_of):
    """Few combinations that fit, and that together have every feature that any of them has."""
    # Rule systems come last, so that the slow backends mostly get cheaper agents.
    fitting = sorted(
        (c for c, fits in declared().items() if fits and not may_be_past_a_limit(c)),
        key=lambda c: "policy=qrbs" in c,
    )
    numbers = {}
    covered = np.array(
        [[numbers.setdefault(each, len(numbers)) for each in features_of(c)] for c in fitting]
    )
    missing, chosen = np.ones(len(numbers), bool), []
    while missing.any():
        best = missing[covered].sum(axis=1).argmax()
        chosen.append(fitting[best])
        missing[covered[best]] = False
    return chosen


@functools.cache
def covering_configs():
    return covering(lambda choices: itertools.combinations(choices, 2))


def what_a_run_must_try(choices):
    """Each option by itself, and the pairs whose code meets only in training."""
    env, policy, encoding, optimizer, backend, curriculum = choices
    return [
        env,
        (policy, encoding),
        (policy, optimizer),
        (policy, backend),
        (optimizer, curriculum),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("share", range(4))
def test_pairs_that_fit_give_a_config_whose_parts_set_up(share):
    composer = Composer()
    for choices in covering_configs()[share::4]:
        config = composer.config([*overrides_for(choices), *SHORT.split()])
        assert tuple(f"{group}={config[group]['name']}" for group in GROUPS) == choices


def case(choices):
    # One run in six, by a stable hash, is enough to notice a fault in the shared pieces soon.
    quick = "backend=ibm" not in choices and not zlib.crc32(" ".join(choices).encode()) % 6
    marks = [] if quick else [pytest.mark.slow]
    return pytest.param(choices, id=" ".join(choices), marks=marks)


def first_test_return(run):
    """As the stored policy earns it in the Gymnasium env itself."""
    task = final_task(run.config, trust=True)
    (seed, *_) = task.episode_seeds(run.config["seed"], Stream.TEST, 1).tolist()
    env, policy, total, over = task.env_factory.make(), qexp.load(run.path).policy, 0.0, False
    observation, info = env.reset(seed=seed)
    while not over:
        observation, reward, *endings, info = env.step(policy.act(observation, info))
        total, over = total + reward, any(endings)
    return total


@pytest.mark.parametrize("choices", list(map(case, covering(what_a_run_must_try))))
def test_a_run_earns_its_score_and_uses_its_backend(train, choices):
    run = train(*overrides_for(choices), *SHORT.split())
    cost, backend = run.result["cost"], run.result["backend"]
    assert {f"{group}={run.result[group]}" for group in GROUPS} == set(choices)
    assert qexp.load(run.path).policy.size == run.result["size"]
    if backend in ("exact", "aer"):
        assert cost["shots"] == cost["anneal_reads"] == 0
        if "env=csv" not in choices:
            assert run.result["test"]["mean"] == pytest.approx(first_test_return(run), rel=1e-4)
    elif backend in ("neal", "sqa", "dwave"):
        assert cost["anneal_reads"] > 0
    else:
        assert cost["shots"] >= cost["circuits"] > 0


@functools.cache
def check_that_it_fits(choices):
    Composer().config(overrides_for(sorted(choices)))


def as_advised(choices, error):
    advice = re.search(r"(Use|Give only) (\w+=\w+)(?: (policy=\w+))?", str(error))
    assert advice, error
    group = advice[2].split("=")[0]
    kept = [] if advice[1] == "Give only" else [c for c in choices if c.split("=")[0] != group]
    return frozenset([*kept, *filter(None, advice.groups()[1:])])


def unlike_options(composer):
    """For each group, one option for each different declaration, since those decide a refusal."""
    chosen = {"env": ["cartpole", "taxi"], "curriculum": composer.catalogue.options("curriculum")}
    for group in set(GROUPS) - chosen.keys():
        kinds = composer.catalogue.classes(group).items()
        chosen[group] = {(k.provides, str(k.needs)): name for name, k in kinds}.values()
    return [[f"{group}={name}" for name in chosen[group]] for group in GROUPS]


@pytest.mark.parametrize("share", range(2))
@pytest.mark.slow
def test_pairs_that_never_fit_are_refused_with_a_way_out(share):
    composer, possible = Composer(), set().union(*map(pairs, covering_configs()))
    groups = itertools.combinations(unlike_options(composer), 2)
    everything = {pair for two in groups for pair in itertools.product(*two)}
    for pair in sorted(everything - possible)[share::2]:
        with pytest.raises(qexp.InputError) as refusal:
            composer.config(overrides_for(pair))
        advised = as_advised(pair, refusal.value)
        # These need an env of their own, so they may have a second fault to be told of.
        if advised & NEED_THEIR_OWN_ENV:
            try:
                check_that_it_fits(advised)
            except qexp.InputError as error:
                advised = as_advised(advised, error)
        check_that_it_fits(advised)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("optimizer=ppo", "Use policy=dqn or policy=mlp or policy=vqc."),
        ("optimizer=sac env=pendulum", "Use policy=dqn or policy=mlp or policy=vqc."),
        ("optimizer=ppo encoding=sharp", "Use optimizer=chc or"),
    ],
)
def test_advice_keeps_what_was_typed(words, advice):
    with pytest.raises(qexp.InputError, match=advice):
        Composer().config(words.split())
