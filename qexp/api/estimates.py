"""Printing what a run will take on a device, and warning if its budget is too small."""

from qexp.backends.devices.paid import Paid
from qexp.config.composer import Composer
from qexp.core.arrays import Data
from qexp.core.notices import warn
from qexp.core.templates import render
from qexp.experiment.parts import build_part
from qexp.runs.stored import StoredRun

_BUDGETS = {"budget": "jobs", "budget_seconds": "device_seconds"}


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def print_estimate(estimated: Data, config: Data) -> None:
    """Print the counts that `qexp.estimate` gave for `config`, and what they rest on."""
    text = render("estimate.txt", estimated=estimated, config=config, number=_number)
    print(text, end="", flush=True)


def warn_if_short(estimated: Data, config: Data) -> None:
    """Warn of each budget of the backend that is below what the work is expected to take."""
    for key, count in _BUDGETS.items():
        budget, expected = config["backend"].get(key), estimated["expected"][count]
        if budget is not None and budget < expected:
            verdict = "cannot" if budget < estimated[count][0] else "will probably not"
            warn(
                f"backend.{key}={budget:g} {verdict} cover this: it takes about "
                f"{_number(expected)} {count.replace('_', ' ')}. The work stops when the budget "
                "is spent, and can go on with a larger one."
            )


def is_budgeted(config: Data, trust: bool = True) -> bool:
    """Tell whether the config's backend is a paid one that has been given a budget."""
    backend = build_part("backend", config["backend"], trust)
    return isinstance(backend, Paid) and (backend.budget, backend.budget_seconds) != (None, None)


def announce(
    composer: Composer,
    config: Data,
    run: StoredRun | None = None,
    trust: bool = True,
    label: str = "",
) -> None:
    """Print the estimate before work begins on a paid backend. Any other backend prints nothing.

    Args:
        composer: It composed `config`.
        config: The config of the training or the test.
        run: The run whose policy is to be tested, or None for training.
        trust: Whether that run may import code from outside qexp.
        label: A line to print above the estimate.
    """
    if is_budgeted(config):
        from qexp.config.estimating import estimate

        if label:
            print(label)
        print_estimate(estimated := estimate(composer, config, run, trust), config)
        warn_if_short(estimated, config)
