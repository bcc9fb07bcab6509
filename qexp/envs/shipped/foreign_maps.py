"""Maps from other tools, put into qexp's symbols line for line."""

import re
from typing import Any

from qexp.core.errors import InputError

#: For a kind of cell, such as "wall", the characters that stand for it.
Symbols = dict[Any, str]
_OURS = {"free": ".", "start": "S", "goal": "G", "wall": "W", "penalty": "P"}
_MOVING_AI = re.compile(r"\s*type\s+\w+\s+height\s+\d+\s+width\s+\d+\s+map[ \t]*", re.IGNORECASE)


def in_our_symbols(text: str, symbols: Symbols, source: str) -> str:
    """Translate a Moving AI map, one bordered by #, or one with a legend. Keep its lines."""
    if header := _MOVING_AI.match(text):
        body = text[header.end() :].upper()
        # There, S is swamp and G is ground, unless someone has put in one start and one goal.
        marked = body.count("S") == body.count("G") == 1
        body = re.sub("[@OT]", "W", body if marked else re.sub("[SG]", ".", body))
        text = "\n" * header[0].count("\n") + body
    lines = text.splitlines()
    letters = {c: _OURS[kind] for kind, own in symbols.items() for c in own + own.swapcase()}
    if _is_bordered(lines):
        letters = {"#": "W"} | letters
    allowed = {*letters, *'.SGWPsgwp ,;\t"\ufeff'}
    rows = [number for number, line in enumerate(lines) if set(line) <= allowed and line.strip()]
    spaced = all(re.fullmatch(r"\s*(\S )*\S\s*", lines[number]) for number in rows)
    if "#" in letters and not spaced and not re.search("[,;]", "".join(lines[n] for n in rows)):
        letters[" "] = "."
    for number in rows:
        lines[number] = "".join(letters.get(c, c) for c in lines[number].strip(" "))
    cells = set(re.sub(r"(?m)^\s*#.*", "", "\n".join(lines)).upper()) - set(' ,;\t"\n')
    if cells & {"F", "H"} and cells <= set("SFHG."):
        raise InputError(
            f"{source} is a FrozenLake map, but a grid has no holes that end an episode. To read "
            "them as penalties, add: env.symbols.free=F env.symbols.penalty=H"
        )
    return "\n".join(lines)


def _is_bordered(lines: list[str]) -> bool:
    """Return whether # draws a wall around the map, and so cannot begin a comment."""
    drawn = [re.sub(r'[\s,;"]', "", line) for line in lines]
    drawn = [line for line in drawn if re.fullmatch("[#.SGWP]+", line.upper())]
    framed = all(line[0] == line[-1] == "#" for line in drawn)
    return len(drawn) > 2 and framed and not (drawn[0] + drawn[-1]).strip("#")
