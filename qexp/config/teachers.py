"""The teacher of `optimizer=distill`: the overrides that train it, or a check of a stored one."""

from pathlib import Path

from qexp.config import overrides as typed
from qexp.config.catalogue import Catalogue
from qexp.config.inheriting import env_option
from qexp.config.typed_files import read_settings
from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.experiment.teacher import own_classes

_SHARED_WITH_STUDENT = ("env", "seed", "logger", "curriculum", "twin", "evaluation")


def teacher_overrides(name: str, env: Data, overrides: list[str]) -> tuple[list[str], list[str]]:
    """Work out the overrides of a teacher from those of its student.

    Args:
        name: The teacher's policy, or `sac`.
        env: The student's env settings.
        overrides: The student's overrides.

    Returns:
        The overrides that follow from the student's, and those that were typed under `teacher.`.
    """
    shared = typed.within(overrides, *_SHARED_WITH_STUDENT)
    method = ["policy=mlp", "optimizer=sac"] if name == "sac" else [f"policy={name}"]
    own = [text.split(".", 1)[1] for text in overrides if text.lstrip("+").startswith("teacher.")]
    return [*shared, f"env={typed.quoted(env_option(env))}", *method], own


def refuse_unnamed_classes(teacher: Path, catalogue: Catalogue) -> None:
    """Let a stored teacher, which may be a stranger's, load only code that an option names."""
    for group, target in own_classes(teacher).items():
        if not any(target in str(read_settings(p)) for p in catalogue.options(group).values()):
            raise InputError(
                f"The teacher's {group} is {target}, which no option here names. Name the "
                f"folder that holds its {group}/NAME.yaml with --config-dir (in Python: "
                "config_dir=)."
            )
