"""An env file's `tuned:` block, which holds values for other groups' options."""

import re

from qexp.config.choices import Choices
from qexp.config.typed_files import read_settings
from qexp.core.arrays import Data
from qexp.core.errors import InputError, suggest
from qexp.core.files import read_typed_text


def tuned_values(choices: Choices, env: str, below: tuple[str, ...] = ()) -> dict[str, Data]:
    """Read an env's tuned values: those of the envs in its `defaults`, and its own over them.

    An entry may hold other values for `encoding=sharp` under the key `sharp`. Under `listed`, it
    holds those that are not for a Boltzmann machine which draws an array of actions.

    Args:
        choices: The chosen options and facts.
        env: The env's option.
        below: The envs that led to this one, which guards against circular defaults.

    Returns:
        The values of each entry, by its name.

    Raises:
        InputError: If the block does not have the right form.
    """
    files = [path for root in choices.roots if (path := root / "env" / f"{env}.yaml").is_file()]
    if not files or env in below:
        return {}
    contents = [read_settings(path) for path in files]
    # A file that replaces a shipped one and has no block of its own keeps that one's.
    file, content = next(
        (pair for pair in zip(files, contents, strict=True) if "tuned" in pair[1]),
        (files[-1], contents[-1]),
    )
    block, values = content.get("tuned") or {}, dict[str, Data]()
    if not isinstance(block, dict) or not all(isinstance(v, dict | None) for v in block.values()):
        raise InputError(f"In {file}, write tuned as in: tuned: {{qrbs: {{max_rules: 4}}}}")
    for parent in content.get("defaults") or []:
        if isinstance(parent, str):
            values |= tuned_values(choices, parent.removeprefix("/env/"), (*below, env))
    cases = {
        "sharp": choices.holds("encoding=sharp"),
        "listed": not (choices.holds("policy=shared/warm") and choices.holds("actions=array")),
    }
    for name, own in block.items():
        values[name] = {} if own is None else values.get(name, {}) | own
        for case, holds in cases.items():
            if not isinstance(special := values[name].pop(case, {}), dict):
                raise InputError(f"In {file}, write tuned.{name}.{case} as keys with their values.")
            values[name] |= special if holds else {}
    return values


def check_tuned_names(choices: Choices, env: str) -> None:
    """Refuse an entry that no option asks for, since it would silently do nothing."""
    files = (path for root in choices.roots for path in root.glob("[ebop]*/**/*.yaml"))
    unknown, known = set(tuned_values(choices, env)), set[str]()
    for path in files:
        known.update(re.findall(r"/tuned/(\w+)@", read_typed_text(path)))
        if unknown <= known:
            return
    name = min(map(str, unknown - known))
    raise InputError(
        f"env={env} has tuned values for {name}, which no option reads. {suggest(name, known)} "
        f"Your own option reads them with this line in its defaults: "
        f"optional /tuned/{name}@_here_: ${{env}}"
    )
