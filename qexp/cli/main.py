"""The `qexp` executable. Each command imports what it needs, so `--help` imports nothing heavy."""

import argparse
import gc
import io
import itertools
import os
import re
import sys
from pathlib import Path

from qexp.cli.usage import HELP, VERBS
from qexp.core.errors import InputError, QexpError, Stopped, describe, disk_is_full, suggest
from qexp.core.notices import plain_warnings


def _training_parser() -> argparse.ArgumentParser:
    verbs = "".join(f"  {f'qexp {v} {use}':<39}{text}\n" for v, (use, text) in VERBS.items())
    parser = argparse.ArgumentParser(
        "qexp", description=HELP + verbs, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("overrides", nargs="*", help="group=option or key=value")
    add("-m", "--multirun", action="store_true", help="one run for each combination of values")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="print the config and stop")
    add("--resolve", action="store_true", help="with --cfg: fill in Hydra's own ${...} too")
    add("-p", "--package", help="with --cfg: print only this part")
    add("-cd", "--config-dir", type=Path, help="a folder with your own options and their code")
    add("-cn", "--config-name", default="config", help="a root config in --config-dir")
    add("-sc", "--shell-completion", action="store_true", help='eval "$(qexp -sc install=bash)"')
    add("--version", action="store_true", help="print the version")
    return parser


def _verb_parser(verb: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"qexp {verb}", description=VERBS[verb][1])
    add = parser.add_argument
    if verb == "report":
        add("folders", nargs="+", type=Path, metavar="DIR", help="searched for runs")
        add("-o", "--output", type=Path, help="the folder to write to (default: the first DIR)")
        add(
            "--threshold",
            action="append",
            default=[],
            metavar="[ENV=]SCORE",
            help="the score for sample efficiency (default: each env's reward threshold)",
        )
        add(
            "--share",
            type=float,
            default=argparse.SUPPRESS,
            help="the share of the seeds that sample complexity counts (default: 0.8)",
        )
        add(
            "--label",
            action="append",
            default=[],
            dest="labels",
            metavar="KEYS:NAME",
            help="as in 'policy=vqc:Our circuit'; settings come in the order of their labels",
        )
        add("--wandb", action="store_true", help="also log the report to Weights & Biases")
        add("--project", help="with --wandb (default: WANDB_PROJECT, or qexp)")
        return parser
    add("-cd", "--config-dir", type=Path, help="a folder with your own options and their code")
    if verb == "estimate":
        add("words", nargs="*", metavar="[RUN] overrides", help="as for training, or for evaluate")
        add("--json", action="store_true", help="print JSON, with [low, high] for each count")
    elif verb == "evaluate":
        add("words", nargs="+", metavar="RUN... overrides", help="runs, or folders of them")
    elif verb == "resume":
        add("run", type=Path, metavar="RUN", help="a run folder")
        add("overrides", nargs="*", help="key=value")
    elif verb == "predict":
        add("run", type=Path, metavar="RUN", help="a run with env=csv")
        add("rows", type=Path, metavar="ROWS.csv", help="CSV or .xlsx; columns go by name")
        add("overrides", nargs="*", help="env.decimal, env.date_order or env.sheet, for this file")
        add("-o", "--output", type=Path, help="the file to write (default: standard output)")
    elif verb != "list":
        add("runs", nargs="+", type=Path, metavar="RUN", help="runs, or folders of them")
    if verb != "list":
        add("--trust", action="store_true", help="let the run import code from outside qexp")
    if verb == "explain":
        add("--observation", help="also explain one decision, such as 0,0,0.05,0.1")
    return parser


def _verb_first(words: list[str]) -> list[str]:
    """Move the verb in front of any flags, as in `qexp --config-dir mine list`."""
    for place, (before, word) in enumerate(itertools.pairwise(words), 1):
        is_value = before.startswith("-") and before != "--trust" and "=" not in before
        if words[0].startswith("-") and word in VERBS and not is_value:
            return [word, *words[:place], *words[place + 1 :]]
    return words


def _undashed(word: str) -> str:
    """Respell the --key=value of a W&B agent, which also writes None for null, as an override."""
    match = re.fullmatch(r"--([\w.+/]+)=(.*)", word, re.DOTALL)
    if not match or any(flag.startswith(match[1]) for flag in ("cfg", "package")):
        return word
    return f"{match[1]}={'null' if match[2] == 'None' else match[2]}"


def _dispatch(words: list[str]) -> None:
    words = _verb_first(words)
    if not words or "=" in words[0] or words[0].startswith(("-", "~")):
        arguments = _training_parser().parse_intermixed_args(list(map(_undashed, words)))
        if arguments.version:
            from importlib.metadata import version

            print(f"qexp {version('qexp')}")
            return
        from qexp.cli import start

        start.start(arguments)
    elif words[0] in VERBS:
        arguments = _verb_parser(words[0]).parse_intermixed_args(_joined_observation(words[1:]))
        from qexp.cli import verbs

        verbs.VERBS[words[0]](arguments)
    else:
        raise InputError(
            f"{words[0]} is not a verb. {suggest(words[0], VERBS)} "
            "To train, give only overrides, as in: qexp env=acrobot"
        )


def _joined_observation(words: list[str]) -> list[str]:
    # argparse would take the -0.5,0 of "--observation -0.5,0" for a flag.
    if "--observation" not in words[:-1]:
        return words
    place = words.index("--observation")
    return [*words[:place], f"--observation={words[place + 1]}", *words[place + 2 :]]


def execute(words: list[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        with plain_warnings():
            _dispatch(words)
    except KeyboardInterrupt:
        print("Stopped by Ctrl-C.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        print(error if isinstance(error, Stopped) else f"error: {describe(error)}", file=sys.stderr)
        if disk_is_full(error):
            print("Free some space, then resume the run or repeat the command.", file=sys.stderr)
        elif not isinstance(error, QexpError | OSError):
            print("Set HYDRA_FULL_ERROR=1 to see the traceback.", file=sys.stderr)
        return error.exit_status if isinstance(error, QexpError) else 1
    return 0


def main() -> None:
    """Set the process up, run its command line, and exit."""
    # The imports create a million lasting objects, and scanning them would cost about a second.
    gc.set_threshold(200_000)
    # Pictures only go to files, and a notebook's `!qexp` names a backend that may be absent here.
    os.environ["MPLBACKEND"] = "agg"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = execute(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
