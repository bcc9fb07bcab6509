"""A protocol holds settings for certain policies and optimizers, and is refused with others."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from omegaconf import DictConfig

from qexp.config import overrides as typed
from qexp.core.errors import InputError

DEFAULT = "default"


@contextmanager
def advising(
    composed: DictConfig,
    overrides: list[str],
    protocols: Iterable[str],
    check: Callable[[list[str]], object],
) -> Iterator[None]:
    """Replace an error that the chosen protocol alone causes by the protocols that would fit.

    `check` raises InputError for overrides that cannot run.
    """
    try:
        yield
    except InputError as error:
        keys = {typed.key_of(text): text for text in overrides}
        choices = composed.hydra.runtime.choices
        about_own_key = any("." in key and key in str(error) for key in keys)
        if choices.get("protocol") in (None, DEFAULT) or about_own_key:
            raise
        others = [text for key, text in keys.items() if key != "protocol"]
        errors, fitting = {}, []
        for name in protocols:
            try:
                check([*others, f"protocol={name}"])
                fitting.append(f"protocol={name}")
            except InputError as found:
                errors[name] = found
        if not fitting:
            # There is another mistake, and this error names it without the protocol's keys.
            raise errors[DEFAULT] from None
        chosen = keys.get("protocol", "The config's protocol")
        policy, optimizer, env = (
            f"{group}={composed[group].name}" for group in ("policy", "optimizer", "env")
        )
        raise InputError(
            f"{chosen} has no settings that fit {policy} with {optimizer} on {env}. "
            f"Use {' or '.join(fitting)}."
        ) from None
