"""Printing what a device run will take."""

from qexp.backends.devices.paid import Paid
from qexp.config.composer import Composer
from qexp.core.arrays import Data
from qexp.core.notices import warn
from qexp.experiment.parts import build_part
from qexp.runs.stored import StoredRun

_BUDGETS = {"budget": "jobs", "budget_seconds": "device_seconds"}


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def print_estimate(found: Data, config: Data) -> None:
    if found["backend"] is None:
        print(f"policy={config['policy']['name']} is classical, and sends nothing to a device.")
        return
    lines = [f"{'Estimate for backend=' + found['backend']:<32}expected   range"]
    for key, expected in found["expected"].items():
        low, high = map(_number, found[key])
        if high != "0":
            lines.append(f"  {key.replace('_', ' '):<22}{_number(expected):>16}   {low} to {high}")
    if found["depth"]:
        routed = str(config["backend"].get("device")).startswith("fake_")
        lines.append(
            f"  The largest circuit has {found['qubits']} qubits and depth {found['depth']}"
            f"{'' if routed else ', before routing on a device'}."
        )
    elif found["qubits"]:
        lines.append(f"  The largest job has {found['qubits']} spins, each on one qubit or more.")
    if found["episode_lengths"] == "vary":
        lines.append("  The range covers episodes from one step long to the longest.")
    if found["extrapolated"]:
        lines.append("  Only the beginning was rehearsed, and the rest is extrapolated.")
    if config.get("budget", {}).get("seconds"):
        lines.append("  budget.seconds is left out: these counts are for optimizer.iterations.")
    print(*lines, sep="\n", flush=True)


def warn_if_short(found: Data, config: Data) -> None:
    for key, count in _BUDGETS.items():
        budget, expected = config["backend"].get(key), found["expected"][count]
        if budget is not None and budget < expected:
            verdict = "cannot" if budget < found[count][0] else "will probably not"
            warn(
                f"backend.{key}={budget:g} {verdict} cover this: it takes about "
                f"{_number(expected)} {count.replace('_', ' ')}. The work stops when the budget "
                "is spent, and can go on with a larger one."
            )


def is_budgeted(config: Data, trust: bool = True) -> bool:
    """Whether its backend is a paid one, and has been allowed to spend."""
    backend = build_part("backend", config["backend"], trust)
    return isinstance(backend, Paid) and (backend.budget, backend.budget_seconds) != (None, None)


def announce(
    composer: Composer,
    config: Data,
    run: StoredRun | None = None,
    trust: bool = True,
    label: str = "",
) -> None:
    """Before work on a paid backend begins."""
    if is_budgeted(config):
        from qexp.config.estimating import estimate

        if label:
            print(label)
        print_estimate(found := estimate(composer, config, run, trust), config)
        warn_if_short(found, config)
