"""Writing rows as CSV, Markdown, plain text and LaTeX. Users' names stay text in each."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Sequence

from qexp.core.arrays import Data

_SPECIAL = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    '"': "''",
    "`": "{`}",
    "-": "{-}",
    "ß": r"\ss{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_LATEX = r"""% Compile this file by itself, or \input it into a paper that loads booktabs.
% Scores are test returns. IQM is their interquartile mean, with its 95% bootstrap interval.
% Real steps are the env steps that were taken in the env itself, and not in a copy or a model.
\expandafter\ifx\csname @nodocument\endcsname\relax \let\qexpfinish\relax \else
  \documentclass{article}\usepackage{booktabs}\usepackage[margin=2cm]{geometry}
  \def\qexpfinish{\end{document}}\begin{document}\noindent
\fi
{\footnotesize\setlength{\tabcolsep}{4pt}%
\begin{tabular}{p{0.25\linewidth}rrrrrrr}
\toprule
Setting & Solved & IQM & 95\% interval & Weights & Qubits & Env steps & Real steps \\
ROWS
\bottomrule
\end{tabular}}
\qexpfinish
"""


def shown(value: object) -> str:
    """Write a cell for a reader: numbers are rounded, None is empty, and infinity is "never"."""
    if isinstance(value, float):
        if value == math.inf:
            return "never"
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 9):.4g}"
    return "" if value is None else str(value)


def span(low: float | None, high: float | None) -> str:
    """Write an interval, or nothing if there is none."""
    return "" if low is None else f"{shown(low)} to {shown(high)}"


def size_in_words(row: Data) -> str:
    """Write a setting's size: its number of weights, or else its rules or leaves."""
    if row["weights"] is not None or row["size"] is None:
        return shown(row["weights"])
    unit = {"rules": "rule", "leaves": "leaf"}.get(row["size unit"]) if row["size"] == 1 else None
    return f"{shown(round(row['size'], 1))} {unit or row['size unit']}"


def as_csv(rows: list[Data], columns: Sequence[str] = ()) -> str:
    """Write rows as CSV. `columns` is the header if there are no rows."""

    def inert(value: object) -> object:
        # A spreadsheet would take such text for a formula.
        risky = isinstance(value, str) and value.lstrip()[:1] in ("=", "+", "-", "@")
        return f"'{value}" if risky else value

    text = io.StringIO()
    lines = [rows[0] if rows else columns, *(row.values() for row in rows)]
    csv.writer(text).writerows(map(inert, line) for line in lines)
    # The byte order mark lets a spreadsheet read accents.
    return "\ufeff" + text.getvalue()


def as_markdown(rows: list[Data]) -> str:
    """Write at least one row as a Markdown table."""

    def cell(value: object) -> str:
        return re.sub(r"([\\|`*<>\[\]&!~]|\b_|_\b)", r"\\\1", " ".join(shown(value).split()))

    lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(cell, row.values()) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_text(rows: list[Data], columns: Sequence[str]) -> str:
    """Write some columns of the rows as aligned text."""
    cells = [columns, *([shown(row[column]) for column in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)


def _in_latex(text: object) -> str:
    """Escape a text. Plain pdfLaTeX has few letters, so any other is given by its code point."""

    def letter(sign: str) -> str:
        base, *accents = list(unicodedata.normalize("NFD", sign))
        if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
            return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
        return _SPECIAL.get(sign, sign if " " <= sign <= "~" else f"[U+{ord(sign):04X}]")

    return "".join(map(letter, unicodedata.normalize("NFC", " ".join(shown(text).split()))))


def as_latex(summary: list[Data]) -> str:
    """Write the table of settings as LaTeX, with a heading for each env."""

    def number(value: float | None) -> str:
        return "" if value is None else f"${shown(value).replace(',', '{,}')}$"

    lines, env = [], object()
    for row in summary:
        if row["env"] != env:
            env = row["env"]
            lines += [r"\midrule", rf"\multicolumn{{8}}{{l}}{{\textit{{{_in_latex(env)}}}}} \\"]
        low, high = number(row["IQM low"]), number(row["IQM high"])
        cells = [
            f"\\raggedright {_in_latex(row['setting'])}",
            "--" if row["solved"] is None else f"{row['solved']}/{row['finished']}",
            number(row["IQM"]),
            f"[{low}, {high}]" if low else "--",
            _in_latex(size_in_words(row)) if row["weights"] is None else number(row["weights"]),
            *(number(row[column]) or "--" for column in ("qubits", "env steps", "real steps")),
        ]
        lines.append(" & ".join(cells) + r" \\")
    return _LATEX.replace("ROWS", "\n".join(lines))
