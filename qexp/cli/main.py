"""The `qexp` executable. Each command imports what it needs, so `--help` imports nothing heavy."""

import gc
import io
import itertools
import os
import re
import sys

from qexp.cli.usage import VERBS, parser_of
from qexp.core.errors import InputError, QexpError, Stopped, describe, disk_is_full, suggest
from qexp.core.notices import plain_warnings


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
        verb, words = "train", list(map(_undashed, words))
    elif words[0] in VERBS:
        verb, words = words[0], _joined_observation(words[1:])
    else:
        raise InputError(
            f"{words[0]} is not a verb. {suggest(words[0], VERBS)} "
            "To train, give only overrides, as in: qexp env=acrobot"
        )
    arguments = parser_of(verb).parse_intermixed_args(words)
    if verb == "train" and arguments.version:
        from importlib.metadata import version

        print(f"qexp {version('qexp')}")
    else:
        from qexp.cli import verbs

        getattr(verbs, f"{verb}_verb")(arguments)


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
