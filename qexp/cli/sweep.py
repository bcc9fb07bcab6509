"""`qexp sweep=...`."""

import argparse
import multiprocessing
import os
import shlex
import signal
import statistics
import sys
from collections import Counter
from pathlib import Path

from optuna.trial import FrozenTrial

from qexp.cli.console import short
from qexp.config.composer import Composer
from qexp.config.overrides import expand, key_of, without_secret
from qexp.core.cores import share_of_cores
from qexp.core.errors import InputError, Stopped, describe
from qexp.core.files import to_yaml
from qexp.core.notices import plain_warnings
from qexp.core.processes import StopRequest, exit_with_parent
from qexp.sweeps.outcome import Outcome, conclude
from qexp.sweeps.spec import Spec, load_spec
from qexp.sweeps.storage import without_password
from qexp.sweeps.study import Study


def sweep(composer: Composer, arguments: argparse.Namespace) -> None:
    if arguments.multirun:
        raise InputError("A sweep makes its own runs. Leave out -m, and use sweep.workers=N.")
    spec = load_spec(composer, arguments.overrides)
    study = Study(spec, composer)
    if arguments.cfg:
        print(to_yaml(study.base | {"sweep": spec.public()}), end="")
        return
    study.check()
    stop = StopRequest()
    stop.at_once = True
    try:
        with stop.listening(), without_password(spec.storage, "The study's database failed"):
            study.open()
            print(f"Study {study.name}: {spec.trials} trials in {short(study.folder)}", flush=True)
            for key in filter(spec.space.__contains__, map(key_of, arguments.overrides)):
                print(f"  {key} is searched, so your value holds only for the defaults' runs")
            _work_together(study)
            if spec.confirm_seeds:
                print(f"Checking the winner on {spec.confirm_seeds} fresh seeds", flush=True)
            _print_outcome(study, conclude(study))
    except (KeyboardInterrupt, Stopped) as error:
        status = (error if isinstance(error, Stopped) else stop.error()).exit_status
        raise Stopped("Stopped. Run the same command to continue the study.", status) from None


def _work_together(study: Study) -> None:
    """This process is one of the workers."""
    spec, composer, outside = study.spec, study.composer, dict(os.environ)
    os.environ.update(share_of_cores(spec.workers))
    arguments = spec, composer.config_dir, composer.config_name, os.getpid()
    spawn = multiprocessing.get_context("spawn")
    helpers = [spawn.Process(target=_help, args=arguments) for _ in range(spec.workers - 1)]
    try:
        for helper in helpers:
            helper.start()
        study.work(_announce)
    finally:
        for helper in helpers:
            helper.terminate()
            helper.join()
        os.environ.clear()
        os.environ.update(outside)


def _help(spec: Spec, config_dir: Path | None, config_name: str, parent: int) -> None:
    exit_with_parent(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with without_password(spec.storage, "The study's database failed"), plain_warnings():
            study = Study(spec, Composer(config_dir, config_name))
            study.open()
            study.work(_announce)
    except (Stopped, KeyboardInterrupt):
        return
    except Exception as error:
        print(f"warning: a worker stopped: {describe(error)}", file=sys.stderr)


def _line(trial: FrozenTrial) -> str:
    settings = (
        f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in trial.params.items()
    )
    result = trial.user_attrs.get("reason") or trial.state.name.lower()
    if result == "complete":
        result = ", ".join(f"{value:.5g}" for value in trial.values)
    return f"trial {trial.number}: {result}  ({' '.join(settings)})"


def _announce(trial: FrozenTrial) -> None:
    print(f"  {_line(trial)}\n", end="", flush=True)


def _repeatable(override: str) -> str:
    return override if "${" in override else without_secret(override)


def _print_outcome(study: Study, outcome: Outcome) -> None:
    states = Counter(trial.state.name.lower() for trial in study.counted())
    print(f"\nTrials:  {', '.join(f'{count} {state}' for state, count in states.items())}")
    print(f"Best:    {_line(outcome.best)}")
    if len(study.spec.objective) > 1:
        print(f"Pareto front ({', '.join(study.spec.objective)}):")
        for trial in outcome.front:
            _announce(trial)
    if study.spec.confirm_seeds:
        print(f"On {study.spec.confirm_seeds} fresh seeds (mean and standard deviation):")
        for name, measures in outcome.fresh.items():
            cells = (
                f"{key} {statistics.fmean(values):.5g} ± {statistics.pstdev(values):.2g}"
                for key, values in measures.items()
            )
            print(f"  {name:<9}{'   '.join(cells)}")
    own = ["--config-dir", short(study.composer.config_dir)] if study.composer.config_dir else []
    (overrides,) = expand([*study.spec.base, *outcome.best.user_attrs["overrides"]])
    command = ["qexp", *own, *map(_repeatable, overrides)]
    print(f"Rerun:   {shlex.join(command)}")
    print(f"Folder:  {short(study.folder)} (best.yaml, pictures, a run per trial and seed)")
