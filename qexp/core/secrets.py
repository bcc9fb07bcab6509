"""Keeping secrets out of stored configs.

A config holds each secret as a reference to an environment variable, `${oc.env:NAME}`. Only a
component that has been built has the value. `redaction.py` decides what counts as a secret.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.notices import warn
from qexp.core.redaction import (
    MASK,
    RANDOM_TEXT,
    is_path,
    mentions_secret,
    redacted,
    register_for_redaction,
    replaced,
    secrets_in,
    words_of,
)

_REFERENCE = re.compile(r"\$\{oc\.env:(\w+)\}")
#: In a shipped component only these keys are scanned, since only their values go to a user's env:
#: directly, or through a curriculum's stages. In a user's component, every key is scanned.
_SCANNED_KEYS = ("kwargs", "attributes", "wrappers", "stages", "start")

#: From a text with references to the resolved text.
_values: dict[str, str] = {}
#: From a key's name and its resolved text back to the text with references.
_references: dict[tuple[str, str], str] = {}

#: Gives a single value's replacement, from the name of its key and the value.
Change = Callable[[str, Any], Any]


def _nested_name(parent: str, key: str) -> str:
    """Name a nested key. Under api_keys, the key ibm holds a secret too."""
    return f"{parent}_{key}" if mentions_secret(parent) and not mentions_secret(key) else key


def _map_leaves(node: Any, change: Change, name: str = "") -> Any:
    if isinstance(node, Mapping):
        return {
            key: _map_leaves(value, change, _nested_name(name, str(key)))
            for key, value in node.items()
        }
    if isinstance(node, list):
        return [_map_leaves(item, change, name) for item in node]
    return change(name, node)


def _map_component(node: Mapping[str, Any], target: object, change: Change) -> Data:
    is_shipped = str(target).startswith("qexp.")
    return {
        key: _map_leaves(value, change, key)
        if key != "_target_" and (key in _SCANNED_KEYS or not is_shipped)
        else value
        for key, value in node.items()
    }


def _map_config(config: Data, change: Change) -> Data:
    def changed(key: str, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if key == "teacher":
            # The teacher that `distill` imitates has a whole config of its own.
            return _map_config(node, change)
        return _map_component(node, node["_target_"], change) if "_target_" in node else node

    return {key: changed(key, node) for key, node in config.items()}


def is_secret_variable(name: str) -> bool:
    """Judge an environment variable by its name, or by random text or a password in its value."""
    value = os.environ.get(name, "")
    if secrets_in(name, value):
        return True
    if not value or is_path(value) or re.fullmatch(r"[-+.\d]{1,8}", value):
        return False
    return words_of(name).split("_")[-1] in ("key", "keys") or bool(RANDOM_TEXT.search(value))


def variables_in(text: str) -> list[str]:
    """List the environment variables that unresolved settings read."""
    return re.findall(r"oc\.env:[\s'\"\\]*(\w+)", text)


def _variable_for(name: str, secret: str) -> str:
    """Put a literal secret in the environment, which the processes of a multi-run inherit."""
    stem = "QEXP_" + re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", name).upper()
    variable, number = stem, 1
    while os.environ.setdefault(variable, secret) != secret:
        number += 1
        variable = f"{stem}_{number}"
    warn(
        f"The secret in {name} is not stored: to resume or evaluate this run later, give it in "
        f"the environment variable {variable}."
    )
    return variable


def with_references(config: Data, variables: Iterable[str] = ()) -> Data:
    """Replace the secrets of a config that was resolved from `variables` by references."""
    variable_by_value = {os.environ[name]: name for name in variables if os.environ.get(name)}
    secret_values = [value for value, name in variable_by_value.items() if is_secret_variable(name)]

    def refer(name: str, value: Any) -> Any:
        found = secrets_in(name, value)
        if not found and not isinstance(value, str):
            return value
        for secret in sorted({*secret_values, *found}, key=len, reverse=True):
            # Odd places hold references, which must not be searched.
            pieces = re.split(r"(\$\{oc\.env:\w+\})", str(value))
            if any(replaced(piece, secret, "") != piece for piece in pieces[::2]):
                register_for_redaction(secret)
                reference = (
                    f"${{oc.env:{variable_by_value.get(secret) or _variable_for(name, secret)}}}"
                )
                pieces[::2] = [replaced(piece, secret, reference) for piece in pieces[::2]]
                value = "".join(pieces)
        return value

    # A first pass finds the variables that only their key shows to be secret.
    _map_config(
        config,
        lambda name, value: secret_values.extend(
            variable_by_value.keys() & secrets_in(name, value)
        ),
    )
    config = _map_config(config, refer)
    if isinstance(logger := config.get("logger"), dict):
        # An interpolation such as ${env.kwargs.url} may have copied a secret into a run's name.
        for key in logger.keys() & {"name", "group", "tags", "shown"}:
            logger[key] = _map_leaves(
                logger[key], lambda _, v: redacted(v) if type(v) is str else v
            )
    return config


def _mask(name: str, value: Any) -> Any:
    for secret in secrets_in(name, value):
        if not _REFERENCE.search(secret):
            value = replaced(str(value), secret, MASK)
    return value


def masked(config: Data) -> Data:
    """Mask the secrets that a stored config may spell out, so that it can be shown."""
    return _map_config(config, _mask)


def masked_overrides(changes: Data) -> Data:
    """Mask the secrets among dotted keys and their literal values, for names and labels."""

    def mask(name: str, value: Any) -> Any:
        variables = variables_in(str(value))
        secret = variables and (secrets_in(name, value) or any(map(is_secret_variable, variables)))
        return MASK if secret else _mask(name, value)

    return {key: _map_leaves(value, mask, key) for key, value in changes.items()}


def read_secrets(node: Mapping[str, Any], group: str, trust: bool) -> None:
    """Look up the variables that a component's settings refer to. Nothing else resolves them."""

    def read(name: str, value: Any) -> None:
        variables = _REFERENCE.findall(value) if isinstance(value, str) else []
        for variable in variables:
            if not trust:
                raise InputError(
                    f"This run's {group} would be given your environment variable {variable}, as "
                    f"{name}. If you trust the folder, add --trust (in Python: trust=True)."
                )
            if variable not in os.environ:
                raise InputError(
                    f"This run's {group} takes {name} from the environment variable {variable}, "
                    f"since no secret is stored. Set it first: export {variable}=..."
                )
            for secret in (os.environ[variable], *secrets_in("", os.environ[variable])):
                register_for_redaction(secret)
        if variables:
            _values[value] = _REFERENCE.sub(lambda match: os.environ[match[1]], value)
            _references[name, _values[value]] = value

    _map_component(node, node["_target_"], read)


def with_references_resolved(values: Mapping[str, Any], module: str) -> Data:
    """Put the secrets that `read_secrets` has found into the settings of a class in `module`."""
    return _map_component(
        values, module, lambda _, v: _values.get(v, v) if isinstance(v, str) else v
    )


def with_references_restored(values: Data, module: str) -> Data:
    """Put the references back into settings, which undoes `with_references_resolved`."""
    return _map_component(
        values, module, lambda name, v: _references.get((name, v), v) if isinstance(v, str) else v
    )
