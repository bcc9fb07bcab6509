"""The options of each group, and which of them go together."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from qexp.config.tuned import WITH_SHARP
from qexp.config.typed_files import read_settings
from qexp.core.component import Component, locate
from qexp.core.errors import InputError, suggest
from qexp.core.files import read_typed_text
from qexp.core.locations import SWEEPS
from qexp.experiment.parts import GROUPS, Declared, Mismatch, unmet_needs
from qexp.policies.boltzmann import BoltzmannMachine
from qexp.policies.machines.warm import WarmMachine


class Catalogue:
    """The YAML files that can be chosen, the user's over the shipped ones."""

    def __init__(self, roots: list[Path]) -> None:
        self._roots = roots

    def options(self, group: str, pattern: str = "*.yaml") -> dict[str, Path]:
        folders = [*([SWEEPS] if group == "sweep" else []), *(root / group for root in self._roots)]
        found = (path for folder in folders for path in folder.glob(pattern))
        return dict(sorted({path.stem: path for path in found}.items()))

    def find(self, group: str, name: str) -> Path:
        known = self.options(group)
        if name in known:
            return known[name]
        if misnamed := self.options(group, "*.[yY]*[lL]").get(name):
            raise InputError(f"{misnamed} must be named {name}.yaml. Rename it.")
        path = " Or give the path of a .yaml file." if group == "sweep" else ""
        raise InputError(f"{group}={name} is not an option. {suggest(name, known)}{path}")

    def classes(self, group: str) -> dict[str, type[Component]]:
        """The options whose own file names their class."""
        classes = {}
        for name, path in self.options(group).items():
            try:
                content = read_settings(path)
                classes[name] = locate(
                    GROUPS[group], content.get(group, content)["_target_"], group
                )
            except (InputError, AttributeError, KeyError, TypeError):
                # A broken file is reported when it is chosen, and must not hide the others.
                continue
        return classes

    def policy_under(self, encoding: str, optimizer: str, name: str, usual: Declared) -> Declared:
        """`qrbs` is another class with sharp rules, and a Boltzmann machine under `ddqn`."""
        if name in self.options("policy/warm"):
            return WarmMachine if optimizer == "ddqn" else BoltzmannMachine
        if name != "qrbs":
            return usual
        sharp, soft = read_settings(WITH_SHARP)[name], read_settings(self.find("policy", name))
        target = (sharp if encoding == "sharp" else soft).get("_target_")
        return locate(GROUPS["policy"], target, "policy") if target else usual

    def fitting(self, group: str, others: Mapping[str, Declared], **names: str) -> list[str]:
        """`names` has those of the other groups' options."""

        def fits(name: str, kind: Declared) -> bool:
            parts, chosen = {**others, group: kind}, {**names, group: name}
            encoding, own = chosen.get("encoding", "sharp"), (chosen["policy"], parts["policy"])
            optimizers = [chosen["optimizer"]] if "optimizer" in chosen else ["td", "ddqn"]
            policies = (self.policy_under(encoding, each, *own) for each in optimizers)
            return any(not any(unmet_needs(parts | {"policy": each})) for each in policies)

        return [name for name, kind in self.classes(group).items() if fits(name, kind)]

    @contextmanager
    def advising(self) -> Iterator[None]:
        """Parts that do not go together are refused with the options that would."""
        try:
            yield
        except Mismatch as error:
            raise InputError(f"{error} {self._remedy(error)}") from None

    def _remedy(self, mismatch: Mismatch) -> str:
        chosen = {group: part.name for group, part in mismatch.parts.items()}
        for group in mismatch.groups:
            if group != "env" and (names := self.fitting(group, mismatch.parts, **chosen)):
                return f"Use {' or '.join(f'{group}={name}' for name in names)}."
        env, policy = (mismatch.parts[group].name for group in ("env", "policy"))
        return f"Give only env={env} policy={policy}, which choose parts that fit."


def summary_of(path: Path) -> str:
    """The first comment of an option's file."""
    comments = (line[1:].strip() for line in read_typed_text(path).splitlines() if line[:1] == "#")
    return next((comment for comment in comments if not comment.startswith("@package")), "")
