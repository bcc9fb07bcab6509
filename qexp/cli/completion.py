"""Shell completion of verbs, groups, options and keys."""

import contextlib
import itertools
import os
from pathlib import Path

from qexp.cli.usage import VERBS
from qexp.config.composer import CHOICES, Composer
from qexp.core.errors import InputError
from qexp.core.nested import flatten

_BASH = """\
_qexp() { COMPREPLY=($(COMP_LINE="${COMP_LINE:0:$COMP_POINT}" qexp -sc query=bash 2>/dev/null)); }
complete -o nospace -o default -F _qexp qexp"""
_SCRIPTS = {
    "install=bash": _BASH,
    "install=zsh": f"autoload -U +X bashcompinit && bashcompinit\n{_BASH}",
    "uninstall=bash": "complete -r qexp",
}


def complete(request: str) -> None:
    """Print the script that installs completion, or answer that script's query."""
    if request == "query=bash":
        print(*completions(os.environ.get("COMP_LINE", "")), sep="\n")
    elif request in _SCRIPTS:
        print(_SCRIPTS[request])
    else:
        raise InputError(f"-sc takes one of: {', '.join(_SCRIPTS)}.")


def completions(line: str) -> list[str]:
    """List the words that could finish a command line."""
    *earlier, word = line.split(" ")[1:] or [""]
    if len(earlier) == 1 and earlier[0] in VERBS:
        return []  # the shell offers folders
    own = [b for a, b in itertools.pairwise(earlier) if a in ("-cd", "--config-dir")]
    composer = Composer(Path(own[0]) if own else None)
    key, equals, begun = word.partition("=")
    if equals:
        # The shell splits words at "=", so only the value is completed.
        return [name for name in composer.catalogue.options(key) if name.startswith(begun)]
    found = [*(VERBS if not earlier else ()), *(f"{group}=" for group in (*CHOICES, "sweep"))]
    with contextlib.suppress(InputError):
        chosen = [text for text in earlier if text.partition("=")[0] in CHOICES]
        keys = flatten(composer.plain(composer.compose(chosen)))
        found += [
            f"{key}=" for key in keys if "." in word or "." not in key or key.startswith("eval")
        ]
    return [each for each in found if each.startswith(word) and "_target_" not in each]
