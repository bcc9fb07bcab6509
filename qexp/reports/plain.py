"""Putting overrides into plain words, for a figure's legend or a paper's table."""

import re

_OPTIONS = {
    "policy": {
        "qrbs": "Rules",
        "vqc": "Variational circuit",
        "eqc": "Equivariant circuit",
        "mlp": "Neural network",
        "dqn": "Deep Q-network",
        "rbm": "Restricted Boltzmann machine",
        "dbm": "Deep Boltzmann machine",
        "qbm": "Quantum Boltzmann machine",
        "grover": "Grover agent",
        "amplified": "Amplified agent",
        "projective": "Projective simulation",
        "table": "Q-table",
        "independent": "Independent Q-tables",
        "tree": "Decision tree",
    },
    "optimizer": {
        **{name: name.upper() for name in ("chc", "ppo", "sac", "ddqn", "reinforce")},
        "cmaes": "CMA-ES",
        "td": "Q-learning",
        "random": "random search",
        "distill": "distilled",
    },
    "backend": {
        "exact": "exact simulator",
        "density": "noisy simulator",
        "aer": "Aer",
        "aer_shots": "Aer with shots",
        "aer_noisy": "Aer with noise",
        "neal": "simulated annealing",
        "sqa": "simulated quantum annealing",
        "ibm": "IBM",
        "dwave": "D-Wave",
    },
    "twin": {"auto": "default twin"},
}
_ENVS = {
    "cartpole": "CartPole",
    "mountaincar": "MountainCar",
    "mountaincar_continuous": "Continuous MountainCar",
    "lunarlander": "LunarLander",
    "lunarlander_continuous": "Continuous LunarLander",
    "frozenlake": "FrozenLake",
    "frozenlake8x8": "FrozenLake 8x8",
    "frozenlake_slippery": "Slippery FrozenLake",
    "cliffwalking": "CliffWalking",
    "tsp": "Travelling salesman",
    "ghz": "GHZ state",
    "qubit": "Qubit control",
    "csv": "Table",
}
_KEYS = {
    "reuploading": "re-uploading",
    "hidden": "hidden units",
    "p": "probability of no slip",
    "init": "start from",
    "id": "env",
    "path": "file",
    "max_steps": "step limit",
    "early_stop": "early stopping",
}
#: Words of a key that say only where it stands in a config.
_PLACES = {
    *("policy", "optimizer", "backend", "env", "encoding", "curriculum", "evaluation", "twin"),
    *("kwargs", "circuit_kwargs", "attributes", "budget"),
}
_GROUPS = ("policy", "optimizer", "backend", "encoding", "curriculum", "twin")


def plain_env(name: str) -> str:
    """Name an env, as in "CartPole" for cartpole."""
    is_key = re.fullmatch(r"[a-z][a-z0-9_]*", name)
    return _ENVS.get(name, name.replace("_", " ").capitalize() if is_key else name)


def plain_key(key: str) -> str:
    """Name a dotted key, as in "hidden units" for policy.hidden."""
    *places, last = key.split(".")
    kept = places[-1:] if last == "version" else [each for each in places if each not in _PLACES]
    return " ".join([*kept, _KEYS.get(last, last)]).replace("_", " ")


def plain_value(key: str, value: str) -> str:
    """Name a value of `key`, as in "CMA-ES" for the optimizer cmaes."""
    if key.endswith(("circuit", "id", "noise_model")):
        return value.rpartition(":")[2].removeprefix("python/")
    return plain_env(value) if key == "env" else _OPTIONS.get(key, {}).get(value, value)


def plain_word(word: str) -> str:
    """Put one override into words, as in "3 layers", or take a remark out of its brackets."""
    key, equals, value = word.partition("=")
    if not equals:
        return word.strip("()")
    owner, _, rest = key.partition(".")
    if owner in ("training", "teacher") and rest:
        lead = "trained with" if owner == "training" else "taught with"
        return f"{lead} {plain_word(f'{rest}={value}')}"
    if key == "policy" or value in _OPTIONS.get(key, {}):
        return plain_value(key, value)
    name = plain_key(key)
    if key in _GROUPS:
        return f"{'no' if value == 'none' else value.replace('_', ' ')} {name}"
    if key == "policy.circuit":
        return "shipped circuit" if value == "null" else plain_value(key, value)
    if value in ("true", "false", "null"):
        return name if value == "true" else f"no {name}"
    if value.isdecimal() and name.endswith("s") and not name.endswith(("ss", "bias")):
        return f"{int(value):,} {name.removesuffix('s') if value == '1' else name}"
    return f"{name} {plain_value(key, value)}"
