"""The verbs."""

import argparse
import json
import re
from pathlib import Path

from qexp.cli import console
from qexp.cli.estimates import announce, print_estimate, warn_if_short
from qexp.config import overrides as typed
from qexp.config.composer import Composer, is_many
from qexp.config.plans import may_change
from qexp.core.errors import InputError
from qexp.core.locations import use_import_folder
from qexp.experiment.retest import final_task
from qexp.experiment.training import resume
from qexp.runs.run import Run

_LIMITS = ("optimizer.iterations", "budget.env_steps", "budget.seconds")


def _opened(arguments: argparse.Namespace) -> Run:
    use_import_folder(arguments.config_dir)
    return Run(arguments.run, arguments.trust)


def _list(arguments: argparse.Namespace) -> None:
    from qexp.cli.listing import print_options

    print_options(Composer(arguments.config_dir))


def _resume(arguments: argparse.Namespace) -> None:
    run = _opened(arguments)
    keys = list(map(typed.key_of, arguments.overrides))
    for key in keys:
        if not (may_change(key) or key in _LIMITS):
            raise InputError(
                f"{key} cannot change part-way through a run: only {', '.join(_LIMITS)}, "
                "logger, the backend's budgets and checkpoint_seconds can. Leave it out, or "
                f"start a new run from this policy with init={console.short(run.path)}."
            )
    further = any(key in _LIMITS for key in keys)
    composer = Composer(arguments.config_dir)
    config = composer.amended(composer.with_shipped_mark(run.config), arguments.overrides)
    with console.progress(config) as watcher, console.resume_flags(arguments.config_dir):
        finished = resume(run.path, config, watcher, arguments.trust, further)
    console.print_summary(finished)


def _evaluate(arguments: argparse.Namespace) -> None:
    from qexp.config.evaluating import evaluate_with

    composer = Composer(arguments.config_dir)
    tests = typed.expand(arguments.overrides)
    for overrides in tests:
        path, result = evaluate_with(
            composer, _opened(arguments), overrides, arguments.trust, before=announce
        )
        if len(tests) > 1:
            print(f"\n{' '.join(overrides)}")
        print(*console.score_lines(result), f"Saved:   {console.short(path)}", sep="\n", flush=True)


def _estimate(arguments: argparse.Namespace) -> None:
    from qexp.config.estimating import estimate
    from qexp.config.evaluating import config_of_test

    composer, words, run = Composer(arguments.config_dir), arguments.words, None
    if words and (Path(words[0]).is_dir() or not re.search("=|^~[a-z]", words[0])):
        run, words = Run(Path(words[0]), arguments.trust), words[1:]
        config = config_of_test(composer, run, words, arguments.trust)
    elif is_many(composed := composer.compose(words)):
        raise InputError("An experiment is many runs. Estimate one of its lines at a time.")
    else:
        config = composer.plain(composed)
    found = estimate(composer, config, run, arguments.trust or run is None)
    if arguments.json:
        print(json.dumps(found, indent=2))
    else:
        print_estimate(found, config)
    warn_if_short(found, config)


def _explain(arguments: argparse.Namespace) -> None:
    from qexp.explain.report import explain

    run = _opened(arguments)
    text, files = explain(run, final_task(run.config, arguments.trust), arguments.observation)
    print(text)
    _print_written(files)


def _export(arguments: argparse.Namespace) -> None:
    from qexp.runs.export import export

    _print_written(export(_opened(arguments)))


def _report(arguments: argparse.Namespace) -> None:
    console.write_report(arguments.folders, arguments.output or arguments.folders[0])


def _print_written(files: list[Path]) -> None:
    for path in files:
        print(f"Wrote {console.short(path)}")


VERBS = {
    "list": _list,
    "resume": _resume,
    "evaluate": _evaluate,
    "estimate": _estimate,
    "explain": _explain,
    "export": _export,
    "report": _report,
}
