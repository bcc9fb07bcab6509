"""Keeping the secrets that this process has met out of its messages."""

import re
from urllib.parse import quote

MASK = "hidden"
#: A shorter one cannot be told from the ordinary words of a message.
_SHORTEST = 4
#: From this length on, a secret is found even within a longer word.
_UNMISTAKABLE = 8
_met: set[str] = set()


def remember(secret: str) -> None:
    if len(secret) >= _SHORTEST:
        _met.update([secret, quote(secret, safe=""), repr(secret)[1:-1]])


def replaced(text: str, secret: str, substitute: str) -> str:
    if len(secret) >= _UNMISTAKABLE:
        return text.replace(secret, substitute)
    return re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", lambda _: substitute, text)


def redacted(text: str) -> str:
    for secret in sorted(_met, key=len, reverse=True):
        text = replaced(text, secret, f"[{MASK}]")
    return text
