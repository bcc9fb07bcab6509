"""Reading and checking a sweep file, with the command line's changes."""

import dataclasses
import math
import re
from pathlib import Path
from typing import Annotated, Literal

from optuna.trial import FrozenTrial
from pydantic import Field

from qexp.config import overrides as typed
from qexp.config.composer import Composer
from qexp.config.typed_files import read_settings
from qexp.core.arrays import Data
from qexp.core.component import Count, Settings, Whole, configurable, validate
from qexp.core.errors import InputError, suggest
from qexp.core.locations import SWEEPS
from qexp.core.nested import with_values
from qexp.core.secrets import masked_overrides, variables_in
from qexp.sweeps.foreign import refuse_foreign
from qexp.sweeps.space import AnyCase, SearchSpace, check_space

MAX_GRID_POINTS = 100_000

#: Keys of result.json. The test's are not among them, because tuning must not see it.
OBJECTIVES = (
    *("validation.mean", "validation.area", "validation.fidelity", "train.mean", "size"),
    *("iterations", "train.seconds", "cost.env_steps", "cost.updates", "cost.anneal_reads"),
)
#: With this prefix, each number in the validation episodes' last `info` is an objective too.
INFO = "validation.info."


@configurable
class Spec(Settings):
    """The keys of a sweep file."""

    name: str
    base: list[str]
    space: Annotated[SearchSpace, Field(min_length=1, max_length=100)]
    objective: dict[str, Annotated[Literal["maximize", "minimize"], AnyCase]]
    sampler: Annotated[Literal["tpe", "random", "grid", "nsga2"], AnyCase]
    pruner: Annotated[Literal["median", "halving", "none"] | None, AnyCase]
    trials: Count
    seeds: Annotated[int, Field(ge=1, le=1000)]
    confirm_seeds: Annotated[int, Field(ge=0, le=1000)]
    workers: Annotated[int, Field(ge=1, le=256)]
    dir: str | None
    storage: str | None = dataclasses.field(repr=False)
    sampler_seed: Whole

    def loss(self, trial: FrozenTrial) -> float:
        """Return a trial's first objective with the sign that makes low values the good ones."""
        value: float = trial.values[0]
        return value if next(iter(self.objective.values())) == "minimize" else -value

    def public(self) -> Data:
        """Return the settings without the storage address, which may hold a password."""
        return {key: value for key, value in dataclasses.asdict(self).items() if key != "storage"}


def load_spec(composer: Composer, overrides: list[str]) -> Spec:
    """Read the sweep that the overrides choose. Its `base` gains those that are not its own."""
    own = typed.values(typed.within(overrides, "sweep"))
    if "sweep" not in own:
        raise InputError(f"{next(iter(own))} needs a sweep. Add one, such as sweep=chc.")
    name = str(own.pop("sweep"))
    if name.lower().endswith((".yaml", ".yml")) or "/" in name:
        path = Path(name).expanduser()
    else:
        path = composer.catalogue.find("sweep", name)
    refuse_foreign(content := read_settings(path), path)
    content = read_settings(SWEEPS / "shared/defaults.yaml") | {"name": path.stem} | content
    spec = validate(Spec, with_values({"sweep": content}, own)["sweep"], "sweep")
    spec.base += [text for text in overrides if typed.group_of(text) != "sweep"]
    folders = typed.values([text for text in spec.base if text.startswith("hydra.")])
    spec.dir = spec.dir or folders.get("hydra.sweep.dir") or folders.get("hydra.run.dir")
    spec.base = [text for text in spec.base if not text.startswith("hydra.")]
    typed.values(spec.base)
    check_space(spec.space)
    _check_plan(spec)
    return spec


def _check_plan(spec: Spec) -> None:
    for key, dimension in spec.space.items():
        typed_out = [c for c in dimension.choices or [] if not variables_in(str(c))]
        if masked_overrides({key: typed_out})[key] != typed_out:
            raise InputError(
                f"sweep.space gives secrets for {key}, and a study stores its choices. Put each in "
                "an environment variable, and write the choice as '${oc.env:NAME}'."
            )
    for key in spec.objective or [""]:
        if found := re.fullmatch(r"(?:test\.)?info\.(\w+)(\.mean)?", key):
            raise InputError(
                f"sweep.objective cannot be {key!r}, since tuning must not see the test. "
                f"Write {INFO}{found[1]}."
            )
        if key not in OBJECTIVES and not key.startswith(INFO):
            known = suggest(key, [*OBJECTIVES, f"{INFO}KEY"])
            raise InputError(f"sweep.objective cannot be {key!r}. {known}")
    if spec.sampler == "grid":
        points = [dimension.point_count() or math.inf for dimension in spec.space.values()]
        if math.prod(points) > MAX_GRID_POINTS:
            raise InputError(
                f"sweep.sampler=grid takes at most {MAX_GRID_POINTS:,} points. Give each float "
                "range a step, or use sweep.sampler=tpe."
            )
