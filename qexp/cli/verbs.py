"""A function NAME_verb for each verb in usage.toml, which calls the Python API and prints."""

import argparse
import contextlib
import functools
import io
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from qexp.api.estimates import announce, print_estimate, warn_if_short
from qexp.api.many import for_each
from qexp.api.run import Run
from qexp.api.shown import short
from qexp.api.summary import score_lines
from qexp.api.training import options
from qexp.backends.devices.paid import BUDGET_KEYS
from qexp.config import overrides as typed
from qexp.config.composer import Composer
from qexp.config.evaluating import evaluate_with
from qexp.core.errors import InputError, Stopped
from qexp.core.outputs import publish, require_free
from qexp.core.shell import command_line
from qexp.runs.finding import runs_in


@contextlib.contextmanager
def resume_flags(config_dir: Path | None) -> Iterator[None]:
    """Complete the command that a stopped run advises, where its parts may be the user's own."""
    try:
        yield
    except Stopped as error:
        if config_dir is None:
            raise
        flags = command_line("--trust", "--config-dir", config_dir)
        raise Stopped(f"{error} {flags}", error.exit_status) from None


def _opened(arguments: argparse.Namespace, path: Path) -> Run:
    return Run(path, arguments.trust, arguments.config_dir)


def _is_folder(word: str) -> bool:
    """Tell a folder from an override. A folder's name may hold an equals sign too."""
    return Path(word).is_dir() or not re.search("=|^~[a-z]", word)


def list_verb(arguments: argparse.Namespace) -> None:
    for group, summaries in options(config_dir=arguments.config_dir).items():
        print(group, *(f"  {name:<24}{line}" for name, line in summaries.items()), sep="\n")
    print("\nWhat goes together (choosing env and policy is enough)")
    catalogue = Composer(arguments.config_dir).catalogue
    for policy in catalogue.classes("policy"):
        print(f"  policy={policy}")
        for group, names in catalogue.partners(policy).items():
            print(f"    {group + ':':<11}{' '.join(names)}")


def resume_verb(arguments: argparse.Namespace) -> None:
    with resume_flags(arguments.config_dir):
        run = _opened(arguments, arguments.run).resume(arguments.overrides, progress=True)
    print(f"\n{run.summary()}")


def evaluate_verb(arguments: argparse.Namespace) -> None:
    first, *rest = arguments.words
    folders = [first, *(word for word in rest if _is_folder(word))]
    overrides = [word for word in rest if not _is_folder(word)]
    work = functools.partial(_evaluate_one, arguments, typed.expand(overrides))
    # Paid work shows its estimate before it begins, and not with its result.
    paid = not typed.keys(overrides).isdisjoint(BUDGET_KEYS)
    for_each(runs_in(list(map(Path, folders))), work, one_by_one=paid)


def _evaluate_one(arguments: argparse.Namespace, tests: list[list[str]], path: Path) -> None:
    composer = Composer(arguments.config_dir)
    for overrides in tests:
        # A test moves the policy to its backend, so each opens the run anew.
        run = _opened(arguments, path)
        if len(tests) > 1:
            print(f"\n{' '.join(overrides)}")
        file, result = evaluate_with(composer, run, overrides, arguments.trust, before=announce)
        print(*score_lines(result), f"Saved:   {short(file)}", sep="\n", flush=True)


def estimate_verb(arguments: argparse.Namespace) -> None:
    from qexp.config import estimating

    words, composer = arguments.words, Composer(arguments.config_dir)
    if words and _is_folder(words[0]):
        run = _opened(arguments, Path(words[0]))
        config, found = estimating.estimate_of_test(composer, run, words[1:], arguments.trust)
    else:
        config, found = estimating.estimate_of_training(composer, words)
    if arguments.json:
        print(json.dumps(found, indent=2))
    else:
        print_estimate(found, config)
    warn_if_short(found, config)


def predict_verb(arguments: argparse.Namespace) -> None:
    from qexp.api.predicting import predictions

    run, output = _opened(arguments, arguments.run), arguments.output
    if output and output.suffix.lower() == ".xlsx":
        raise InputError(f"predict writes CSV. Give --output {output.with_suffix('.csv')}.")
    if output:
        require_free(output, "--output")
    text = predictions(run, arguments.rows, arguments.overrides).as_csv()
    if output:
        _print_written(publish(output.parent, {output.name: text}))
    else:
        # Standard output is a file here, whatever the terminal's encoding.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        print(text, end="")


def explain_verb(arguments: argparse.Namespace) -> None:
    for_each(runs_in(arguments.runs), functools.partial(_explain_one, arguments))


def _explain_one(arguments: argparse.Namespace, path: Path) -> None:
    explanation = _opened(arguments, path).explain(arguments.observation)
    print(explanation.text)
    _print_written(explanation.files)


def export_verb(arguments: argparse.Namespace) -> None:
    for_each(runs_in(arguments.runs), functools.partial(_export_one, arguments))


def _export_one(arguments: argparse.Namespace, path: Path) -> None:
    _print_written(_opened(arguments, path).export())


def report_verb(arguments: argparse.Namespace) -> None:
    from qexp.api.reporting import report

    share = {} if arguments.share is None else {"share": arguments.share}
    written = report(
        *arguments.folders,
        output=arguments.output,
        labels=arguments.labels,
        threshold=arguments.threshold,
        **share,
    )
    print(f"\n{written}")
    if arguments.wandb:
        written.to_wandb(arguments.project)


def _print_written(files: list[Path]) -> None:
    for path in files:
        print(f"Wrote {short(path)}")
