"""Commands that qexp prints for the user to paste into a shell."""

import re
import shlex
import sys


def command_line(*words: object) -> str:
    """Join words into one line, each quoted as this system's shell needs."""
    quote = _quote_for_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def _quote_for_windows(word: str) -> str:
    """cmd.exe knows only double quotes. `subprocess.list2cmdline` would leave > and & bare."""
    if re.fullmatch(r"[\w=+:./\\-]+", word):
        return word
    # Backslashes are escapes only in front of a quote, which includes the closing one.
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'
