"""Many runs and their report. All of them are checked before any starts."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from qexp.api.estimates import announce
from qexp.api.evaluating import Retest
from qexp.api.launching import launch
from qexp.api.many import for_each
from qexp.api.own import EnvMaker, Own, OwnCircuit, OwnTeacher
from qexp.api.reporting import Report, report
from qexp.api.shown import short, tidy_warnings
from qexp.api.words import Folder, Overrides, varying_words, words_of
from qexp.config import overrides as typed
from qexp.config.composed import output_folder
from qexp.config.composer import Composer, with_seed
from qexp.config.plans import Plan, experiment_of, plan_runs
from qexp.core.errors import QexpError, Stopped
from qexp.core.files import make_folder
from qexp.core.results import Score
from qexp.core.shell import command_line


@tidy_warnings()
def multirun(
    overrides: Overrides = (),
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    env: "EnvMaker | None" = None,
    circuit: "OwnCircuit | None" = None,
    teacher: OwnTeacher | None = None,
    config_dir: Folder | None = None,
    config_name: str = "config",
) -> Report:
    """Train a run for each combination of values, or the runs of an experiment, and compare them.

    Runs that `hydra.sweep.dir` already holds are kept, or go on from where they stopped.

    Args:
        overrides: The settings that differ from the defaults. Give a dict, nested or with dotted
            keys, or a list of the command line's words.
        vary: The values of each key that differs between the runs, as in `{"seed": range(5)}`.
        env: A function or a class that makes a new Gymnasium env at each call.
        circuit: A Qiskit circuit for `policy=vqc`, or a function that makes one from the number of
            inputs.
        teacher: A function from a raw observation to an action, which rules or a tree imitate.
        config_dir: A folder with your own options, and the Python files that they name.
        config_name: The root config, such as a sweep's `best`, without `.yaml`.

    Returns:
        The report on all runs in the folder.

    Raises:
        InputError: If one of the configs cannot run, or the folder holds runs with other settings
            or inputs. Nothing is trained then.
        QexpError: If some runs did not finish. The others are kept, and the same call continues the
            rest.
    """
    stated = [*words_of(overrides), *varying_words(vary or {})]
    with Own(env, circuit, teacher).composing(stated, config_dir, config_name) as (composer, words):
        return run_all(composer, words, composer.compose(typed.expand(words)[0]))


def run_all(
    composer: Composer,
    overrides: list[str],
    composed: DictConfig,
    then: Callable[[Report], None] = lambda _: None,
) -> Report:
    """Train the runs, their continuations and their evaluations, and write the report.

    Args:
        composer: The composer of the runs' configs.
        overrides: The overrides, which may list several values.
        composed: The composition of the first run, which names the experiment and the folder.
        then: Gets the report, even if some runs did not finish.

    Returns:
        The report.

    Raises:
        QexpError: If some runs did not finish.
        Stopped: If Ctrl-C ended the work.
    """
    root, experiment = output_folder(composed, overrides, many=True), experiment_of(composed)
    params = [f"{key}={value}" for key, value in (composed.hydra.sweeper.params or {}).items()]
    lines = [[*params, *shlex.split(line), *overrides] for line in experiment.runs]
    plans = plan_runs(composer, lines, root)
    make_folder(root, "hydra.sweep.dir")
    again = f"Run the same command with hydra.sweep.dir={command_line(short(root))} to continue."
    try:
        later = []
        if _complete(composer, overrides, root, plans) and (
            lines := experiment.continuing(plans, overrides)
        ):
            later = plan_runs(composer, lines, root / "continued")
            _complete(composer, overrides, root / "continued", later)
        _evaluate(composer.config_dir, experiment.evaluated(plans), experiment.evaluations)
    except KeyboardInterrupt:
        raise Stopped(f"Stopped. {again}", 130) from None
    then(written := report(root))
    if unfinished := sum(not plan.finished for plan in plans + later):
        raise QexpError(f"{unfinished} of {_runs(plans + later)} did not finish. {again}")
    return written


def _runs(plans: list[Plan]) -> str:
    return "1 run" if len(plans) == 1 else f"{len(plans)} runs"


def _complete(composer: Composer, overrides: list[str], root: Path, plans: list[Plan]) -> bool:
    """Launch the runs that have not finished, and tell whether all have in the end."""
    pending = [plan for plan in plans if not plan.finished]
    done = len(plans) - len(pending)
    print(f"{_runs(plans)} in {short(root)}, {done} already finished", flush=True)
    for plan in {repr(with_seed(plan.config, 0)): plan for plan in reversed(pending)}.values():
        announce(composer, plan.config, label=f"{plan.label}, and each of its other seeds:")
    if pending:
        launch(composer, overrides, root, pending)
    return all(plan.finished for plan in pending)


def _evaluate(config_dir: Path | None, plans: list[Plan], lines: list[str]) -> None:
    """Evaluate each finished run under each line of overrides, unless that was done before."""
    finished = [plan.folder for plan in plans if plan.finished]
    tests = [each for line in lines for each in typed.expand(shlex.split(line))]

    def evaluate(folder: Path) -> None:
        for overrides in tests:
            _, result = Retest(folder, overrides, True, config_dir).evaluate(reuse=True)
            print(f"{' '.join(overrides)}: {Score(**result['test']).value:.5g}", flush=True)

    if finished and tests:
        for_each(finished, evaluate)
