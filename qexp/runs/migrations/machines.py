"""Boltzmann machines were three classes. Their parameters are stored as they were."""

from qexp.core.arrays import Data
from qexp.runs.migrations import migration

_MACHINE = "qexp.policies.boltzmann.BoltzmannMachine"
_KINDS = {
    "qexp.policies.boltzmann.QuantumBoltzmannMachine": "cold",
    "qexp.policies.machines.warm.WarmMachine": "warm",
}


@migration("settings", to=2)
def merge_machines(config: Data) -> None:
    policy = config.get("policy")
    if isinstance(policy, dict) and (kind := _KINDS.get(policy.get("_target_", ""))):
        policy.update(_target_=_MACHINE, kind=kind)
