"""Options that stand for another file, depending on what they are chosen with.

`policy=rbm` is a cold machine under `td`, and a warm one under `ddqn`. A warm run takes each of its
options from the group's folder `warm`, if there is one of that name. In the same way
`protocol=paper` is the grid paper's for that paper's agents.
"""

from typing import Any

from omegaconf import DictConfig, OmegaConf

from qexp.config import overrides as typed
from qexp.config.catalogue import Catalogue
from qexp.core.errors import InputError
from qexp.experiment.parts import build_part

LEARNED_KEYS = ("qubits", "centre_bits", "gain_bits", "gains", "discrete")


def is_sharp(composed: DictConfig) -> bool:
    return str(OmegaConf.select(composed, "encoding._target_")).endswith(".sharp.Sharp")


def means_learned(composed: DictConfig, overrides: list[str], preferred: bool) -> bool:
    """A config that was written for `learned` needs no `encoding=learned` beside it."""
    chosen = composed.hydra.runtime.choices.get("encoding")
    if chosen != "sharp" or "encoding" in map(typed.key_of, overrides):
        return False
    keys = composed.encoding.keys() if isinstance(composed.encoding, DictConfig) else ()
    soft = not str(OmegaConf.select(composed, "policy._target_")).endswith(".RuleList")
    return preferred or soft or any(key in LEARNED_KEYS for key in keys)


def _has_array_of_choices(composed: DictConfig) -> bool:
    try:
        env: Any = OmegaConf.to_container(composed.env, resolve=True, throw_on_missing=True)
        controls = build_part("env", {"name": ""} | env, trust=True).declared_space.controls
    except (InputError, ValueError, AttributeError):
        # The check of the whole config has the better message.
        return False
    return controls is not None and all(part.discrete for part in controls.parts)


def variants(composed: DictConfig, overrides: list[str], catalogue: Catalogue) -> dict[str, str]:
    """For each group whose option stands for another file, that file."""
    choices, keys = composed.hydra.runtime.choices, set(map(typed.key_of, overrides))
    policy = str(choices.get("policy"))
    if choices.get("protocol") == "paper" and policy in catalogue.options("protocol/grid"):
        return {"protocol": f"grid/{policy}"}
    if policy not in catalogue.options("policy/warm"):
        return {}
    free = "optimizer" not in keys and choices.get("optimizer") == "td"
    asked = choices.get("encoding") == "factored" or (free and _has_array_of_choices(composed))
    if choices.get("optimizer") != "ddqn" and not (free and asked):
        return {}
    names = {"policy": policy, "optimizer": "ddqn", "backend": choices.get("backend")}
    return {
        group: f"warm/{name}"
        for group, name in names.items()
        if name in catalogue.options(f"{group}/warm")
    }
