"""Recognising secrets, and keeping them out of messages."""

import os
import re
from typing import Any
from urllib.parse import quote

MASK = "hidden"
#: A shorter one cannot be told from the ordinary words of a message.
_SHORTEST = 4
#: From this length on, a secret is found even within a longer word.
_UNMISTAKABLE = 8

# These patterns are for names as `words_of` gives them.
_SURE = (
    r"(pass(word|wd|phrase)|authorization|(?<![a-z])(client|api|app)_?secret|"
    r"(?<![a-z])(api|access|secret|private|licen[cs]e|subscription|auth)_?(key|token))"
)
#: These may also be a game's piece or its hidden word, which are short.
_LIKELY = r"(token|secret|credentials?|(?<![a-z])(auth|pwd))"
_SURE_NAME = re.compile(rf"{_SURE}$")
_LIKELY_NAME = re.compile(rf"({_LIKELY}|(^|_)(bearer|cookie|pass))$")
_SHORTEST_LIKELY = 6
#: A name may go on to say whose secret it is, as token_ibm does.
_SURE_WORD, _SECRET_WORD = (re.compile(rf"{w}s?(_|$)") for w in (_SURE, f"({_SURE}|{_LIKELY})"))
#: With one of these words after the secret's, a name only describes it, as token_type does.
_DESCRIPTION = re.compile(
    r"(^|_)(per|file|path|dir|folder|url|uri|endpoint|host|env|var|variable|name|user|username|"
    r"type|kind|mode|method|scheme|format|style|policy|order|model|encoding|pattern|word|"
    r"position|location|colou?r|shape|symbol|map|layout|length|size|count|limit|budget)s?(_|$)"
)
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{,9}|[-+.\d]+")
_KEY_WORD = re.compile(r"(^|_)keys?(_|$)")
RANDOM_TEXT = re.compile(r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}|[\da-f]{8}(-[\da-f]{4}){3}", re.I)
_LOGIN = re.compile(r"(?<=://)([^/@:\s]*)(?::(?!\d+/)(\S+))?(?=@)")
_PARAMETER = re.compile(r"\b([\w-]{1,40})=([^&;\s]+)")

#: A name and its value in a message, as an address, a header, JSON or Python writes them.
_NAMED_VALUE = re.compile(
    r"""(?=\b(?P<name>[\w-]{1,40})\\?["']?\s?(?P<sign>[=:])\s?\[?(b?\\?(?P<quote>["']))?"""
    r"""((?i:bearer|basic|token)\s)?(?P<value>(?(quote)[^"'\\\n]|[^\s"'\\&;,)\]}]){1,4000}))"""
)
_BEARER = re.compile(r"\bBearer ([\w.~+/=-]{8,})")
#: What a sentence says soon after a secret's word, as in "The API key ... has expired".
_AFTER_SECRET_WORD = re.compile(r"\b(?:key|token|secret|password)\b(?=(.{,30}\S*))", re.I)

_met: set[str] = set()


def words_of(name: str) -> str:
    """Put a name in lower case, with an underscore between its words and without its numbers."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", "_", name).lower().strip("_")


def is_path(text: str) -> bool:
    """Tell whether a text names a file or a folder that exists."""
    return os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111 (they never raise)


def mentions_secret(name: str) -> bool:
    """Tell whether a name has a secret's word, and does not merely describe that secret."""
    words = words_of(name)
    found = list(_SECRET_WORD.finditer(words))
    return bool(found) and not _DESCRIPTION.search(words[found[-1].end() :])


def _is_secret(name: str, value: str | int) -> bool:
    words, text = words_of(name), str(value)
    if _SURE_NAME.search(words) or (_KEY_WORD.search(words) and RANDOM_TEXT.search(text)):
        return True
    if len(text) < _SHORTEST_LIKELY:
        return False
    if _LIKELY_NAME.search(words):
        return isinstance(value, str)
    return mentions_secret(name) and bool(
        _SURE_WORD.search(words) or not _PLAIN_WORD.fullmatch(text)
    )


def _passwords_in(text: str) -> list[str]:
    logins = _LOGIN.findall(text)
    return [password or user for user, password in logins if password or RANDOM_TEXT.search(user)]


def secrets_in(name: str, value: Any) -> list[str]:
    """List the value itself if its key's name says it is secret, or the passwords in an address."""
    if type(value) not in (str, int) or value == "":
        return []
    text = str(value)
    if _is_secret(name, value):
        return [] if is_path(text) else [text]
    pairs = _PARAMETER.findall(text)
    return _passwords_in(text) + [each for key, given in pairs for each in secrets_in(key, given)]


def register_for_redaction(secret: str) -> None:
    """Keep a secret out of every later message, also in its escaped forms."""
    if len(secret) >= _SHORTEST:
        _met.update([secret, quote(secret, safe=""), repr(secret)[1:-1]])


def replaced(text: str, secret: str, substitute: str) -> str:
    """Replace a secret in a text. A short one is replaced only as a whole word."""
    if len(secret) >= _UNMISTAKABLE:
        return text.replace(secret, substitute)
    return re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", lambda _: substitute, text)


def _secrets_in_message(text: str) -> list[str]:
    """Find secrets by how a text shows them, since a user's code may have some from anywhere."""
    found = _passwords_in(text)
    found += [word for word in _BEARER.findall(text) if not _PLAIN_WORD.fullmatch(word.rstrip("."))]
    for match in _NAMED_VALUE.finditer(text):
        value = match["value"]
        is_prose = match["sign"] == ":" and not match["quote"] and _PLAIN_WORD.fullmatch(value)
        # A reference, a mask and the dots of a piece of advice are no values.
        if not (is_prose or value.lstrip("[").startswith(("$", "{", "...", MASK))):
            found += secrets_in(match["name"], value)
    for following in _AFTER_SECRET_WORD.findall(text):
        found += filter(RANDOM_TEXT.search, re.findall(r"[\w+/-]+", following))
    for name, value in os.environ.items():
        # PWD is no password, even once its folder is gone.
        if len(value) >= _UNMISTAKABLE and value in text and name != "PWD":
            found += secrets_in(name, value)
    return [secret for secret in found if len(secret) >= _SHORTEST]


def redacted(text: str) -> str:
    """Mask the secrets that this process has met, and those that the text itself gives away."""
    for secret in sorted({*_met, *_secrets_in_message(text)}, key=len, reverse=True):
        text = replaced(text, secret, f"[{MASK}]")
    return text
