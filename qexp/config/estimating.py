"""`qexp estimate`: a config's backend, exchanged for one that only counts."""

from qexp.backends.devices.dry_run import DryRunGates, DryRunSpins
from qexp.config.composer import Composer
from qexp.core.arrays import Data
from qexp.experiment.estimate import COUNTS, estimate_test, estimate_training
from qexp.experiment.parts import build_part, check_fit
from qexp.runs.stored import StoredRun

#: For what a policy needs: the device, its stand-in, and the keys that shape its jobs.
_DEVICES = {
    "gates": ("ibm", DryRunGates, ("shots", "mitigation", "device")),
    "spins": ("dwave", DryRunSpins, ("reads", "solver")),
}


def estimate(
    composer: Composer, config: Data, run: StoredRun | None = None, trust: bool = True
) -> Data:
    """For the training of `config` or, with `run`, for a test of its policy.

    A backend that is no device is taken for the device of its kind, with its own shots or reads.
    """
    policy = run.policy if run else build_part("policy", config["policy"], trust)
    backend = build_part("backend", config["backend"], trust=True)
    with composer.catalogue.advising():
        check_fit({"policy": policy, "backend": backend})
    if policy.needs.get("backend") not in _DEVICES:
        nothing = {key: [0, 0] for key in COUNTS} | {"qubits": 0, "depth": 0}
        return {"backend": None, **nothing, "expected": dict.fromkeys(COUNTS, 0)}
    name, kind, keys = _DEVICES[policy.needs["backend"]]
    given = {key: value for key, value in config["backend"].items() if value is not None}
    settings = composer.option("backend", [f"backend={name}"]) | given
    stand_in = {"_target_": f"{kind.__module__}.{kind.__name__}", "name": name}
    rehearsed = config | {"backend": stand_in | {key: settings[key] for key in keys}}
    if run:
        return {"backend": name, **estimate_test(run, rehearsed, trust)}
    # A rehearsal's clock says nothing of a device's.
    rehearsed["budget"] = config.get("budget", {}) | {"seconds": None}
    composer.check(rehearsed)
    return {"backend": name, **estimate_training(rehearsed)}
