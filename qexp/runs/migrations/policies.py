"""How earlier releases wrote the config of a policy."""

from qexp.core.arrays import Data
from qexp.runs.migrations import migration

_MACHINE = "qexp.policies.boltzmann.BoltzmannMachine"
_KINDS = {
    "qexp.policies.boltzmann.QuantumBoltzmannMachine": "cold",
    "qexp.policies.machines.warm.WarmMachine": "warm",
}


@migration("settings", to=2)
def merge_machines(config: Data) -> None:
    """Boltzmann machines were three classes. Their parameters are stored as they were."""
    policy = config.get("policy")
    if isinstance(policy, dict) and (kind := _KINDS.get(policy.get("_target_", ""))):
        policy.update(_target_=_MACHINE, kind=kind)


@migration("settings", to=2)
def keep_the_entanglement_that_was_trained(config: Data) -> None:
    """Up to 5d159c1, `policy.entanglement=false` left a user's own circuit as it was."""
    policy = config.get("policy")
    definition = isinstance(policy, dict) and policy.get("definition")
    if isinstance(definition, dict) and "ablated" not in definition:
        config["policy"]["entanglement"] = True
