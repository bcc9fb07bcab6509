"""The verbs."""

import argparse
import functools
import io
import json
import re
import sys
from pathlib import Path

from qexp.backends.paid import BUDGET_KEYS
from qexp.cli import console
from qexp.cli.estimates import announce, print_estimate, warn_if_short
from qexp.cli.many import for_each, runs_in
from qexp.config import overrides as typed
from qexp.config.composer import Composer, is_many
from qexp.config.plans import may_change
from qexp.core.component import validate
from qexp.core.errors import InputError
from qexp.core.locations import use_import_folder
from qexp.core.outputs import publish, require_free
from qexp.envs.tables.sheet import Notation
from qexp.experiment.retest import explained_task, join_log
from qexp.experiment.tables import table_of
from qexp.experiment.training import resume
from qexp.runs.run import Run

_LIMITS = ("optimizer.iterations", "budget.env_steps", "budget.seconds")


def _opened(arguments: argparse.Namespace, path: Path) -> Run:
    use_import_folder(arguments.config_dir)
    return Run(path, arguments.trust)


def _is_folder(word: str) -> bool:
    """As against an override. A folder's name may hold an equals sign too."""
    return Path(word).is_dir() or not re.search("=|^~[a-z]", word)


def _list(arguments: argparse.Namespace) -> None:
    from qexp.cli.listing import print_options

    print_options(Composer(arguments.config_dir))


def _resume(arguments: argparse.Namespace) -> None:
    run = _opened(arguments, arguments.run)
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
    first, *rest = arguments.words
    folders = [first, *(word for word in rest if _is_folder(word))]
    overrides = [word for word in rest if not _is_folder(word)]
    work = functools.partial(_evaluate_one, arguments, typed.expand(overrides))
    # Paid work shows its estimate before it begins, and not with its result.
    paid = any(key in BUDGET_KEYS for key in map(typed.key_of, overrides))
    for_each(runs_in(list(map(Path, folders))), work, in_turn=paid)


def _evaluate_one(arguments: argparse.Namespace, tests: list[list[str]], path: Path) -> None:
    from qexp.config.evaluating import evaluate_with

    composer = Composer(arguments.config_dir)
    for overrides in tests:
        run = _opened(arguments, path)
        if len(tests) > 1:
            print(f"\n{' '.join(overrides)}")
        file, result = evaluate_with(composer, run, overrides, arguments.trust, before=announce)
        print(*console.score_lines(result), f"Saved:   {console.short(file)}", sep="\n", flush=True)


def _estimate(arguments: argparse.Namespace) -> None:
    from qexp.config.estimating import estimate
    from qexp.config.evaluating import config_of_test

    composer, words, run = Composer(arguments.config_dir), arguments.words, None
    if words and _is_folder(words[0]):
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


def _predict(arguments: argparse.Namespace) -> None:
    from qexp.runs.predict import predictions

    run, output = _opened(arguments, arguments.run), arguments.output
    if not table_of(run):
        raise InputError(
            f"predict is for runs with env=csv, which {arguments.run} is not. "
            "For its decisions, use qexp export, or qexp explain --observation."
        )
    if output and output.suffix.lower() == ".xlsx":
        raise InputError(f"predict writes CSV. Give --output {output.with_suffix('.csv')}.")
    if output:
        require_free(output, "--output")
    stated = {
        key.removeprefix("env."): str(v) for key, v in typed.values(arguments.overrides).items()
    }
    text = predictions(run.policy, arguments.rows, validate(Notation, stated, "env"))
    if output:
        _print_written(publish(output.parent, {output.name: text}))
    else:
        # Standard output is a file here, whatever the terminal's encoding.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        print(text, end="")


def _explain(arguments: argparse.Namespace) -> None:
    for_each(runs_in(arguments.runs), functools.partial(_explain_one, arguments))


def _explain_one(arguments: argparse.Namespace, path: Path) -> None:
    from qexp.explain.report import explain

    run = _opened(arguments, path)
    text, files = explain(run, explained_task(run, arguments.trust), arguments.observation)
    print(text)
    _print_written(files)
    join_log(run.config, run.path, arguments.trust, {}, files)


def _export(arguments: argparse.Namespace) -> None:
    for_each(runs_in(arguments.runs), functools.partial(_export_one, arguments))


def _export_one(arguments: argparse.Namespace, path: Path) -> None:
    from qexp.runs.export import export

    _print_written(export(_opened(arguments, path)))


def _report(arguments: argparse.Namespace) -> None:
    output = arguments.output or arguments.folders[0]
    console.write_report(arguments.folders, output, arguments.threshold)
    if arguments.wandb:
        from qexp.tracking.wandb import log_report

        log_report(output, arguments.project)


def _print_written(files: list[Path]) -> None:
    for path in files:
        print(f"Wrote {console.short(path)}")


VERBS = {
    "list": _list,
    "resume": _resume,
    "evaluate": _evaluate,
    "estimate": _estimate,
    "predict": _predict,
    "explain": _explain,
    "export": _export,
    "report": _report,
}
