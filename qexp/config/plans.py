"""Planning the runs of a multi-run or an experiment: their configs, folders and labels."""

import itertools
import os
import re
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from omegaconf import DictConfig

from qexp.config import overrides as typed
from qexp.config.composed import FOLDER_KEYS, config_errors, resolved, set_override_dirname
from qexp.config.composer import Composer, Job, with_seed
from qexp.config.reuse import require_same_run
from qexp.core.arrays import Data
from qexp.core.component import Settings, configurable, validate
from qexp.core.errors import InputError
from qexp.core.nested import flatten
from qexp.core.notices import gathering, warn
from qexp.experiment.schema import RunConfig
from qexp.runs.folder import RunFolder

MAX_NAME_BYTES = 255
#: The typed overrides that a continuation takes. It has the others from the run that it continues.
_FOR_ALL_RUNS = ("experiment", "hydra", "hydra/launcher", "logger", "evaluation", "budget")


@configurable
class Experiment(Settings):
    """A named set of runs."""

    #: Lines of overrides, each of which may list several values.
    runs: list[str] = field(default_factory=lambda: [""])
    #: Lines of overrides with which each finished run is evaluated again.
    evaluations: list[str] = field(default_factory=list)
    #: Overrides, such as backend=exact. Only the runs that have these values are evaluated.
    evaluations_of: str = ""
    #: Lines of overrides for new runs that start from each finished one. A line that names a
    #: policy is only for the runs of that policy.
    continuations: list[str] = field(default_factory=list)

    def continuing(self, plans: list["Plan"], overrides: list[str]) -> list[list[str]]:
        """Return the overrides of the runs that start from the finished `plans`."""
        lines, general = [], typed.within(overrides, *_FOR_ALL_RUNS)
        for words, plan in itertools.product(map(shlex.split, self.continuations), plans):
            name = plan.config["policy"]["name"]
            if all(text == f"policy={name}" for text in words if typed.key_of(text) == "policy"):
                origin = f"init={typed.quoted(plan.folder)}", f"seed={plan.config['seed']}"
                lines.append([*words, *general, *origin])
        return lines

    def evaluated(self, plans: list["Plan"]) -> list["Plan"]:
        """Pick the runs that `evaluations_of` describes."""
        wanted = typed.values(shlex.split(self.evaluations_of)).items()
        chosen = []
        for plan in plans:
            own = flatten(plan.config)
            if all(own.get(f"{key}.name", own.get(key)) == value for key, value in wanted):
                chosen.append(plan)
        if not chosen:
            warn(f"No run has {self.evaluations_of}, so none is evaluated again.")
        return chosen


@dataclass(frozen=True)
class Plan(Job):
    """One run of many, with the label that tells it from the others."""

    label: str

    @property
    def finished(self) -> bool:
        return RunFolder(self.folder).finished


def experiment_of(composed: DictConfig) -> Experiment:
    """Read the `experiment` block. A plain multi-run has the default one."""
    with config_errors():
        return validate(Experiment, resolved(composed, "experiment") or {}, "experiment")


def plan_runs(composer: Composer, lines: list[list[str]], root: Path) -> list[Plan]:
    """Plan and check, under `root`, each run that some lines of overrides describe."""
    runs = {frozenset(run): run for line in lines for run in typed.expand(line)}
    common = frozenset.intersection(*runs)
    _refuse_varying_root(common, typed.keys(frozenset.union(*runs) - common))
    # Composing takes a tenth of a second, so runs that differ only in their seed share the work.
    settings: dict[tuple[str, ...], tuple[DictConfig, Data, list[str]]] = {}
    plans = []
    for number, run in enumerate(runs.values()):
        seed = typed.values(typed.within(run, "seed"))
        setting = tuple(text for text in run if typed.key_of(text) != "seed")
        if setting not in settings or "${seed}" in str(settings[setting][0]):
            job = composer.compose(run)
            varying = [
                t for t in setting if t not in common and not t.startswith(("env=", "policy="))
            ]
            with gathering() as notes:
                settings[setting] = job, composer.config(run, job, varying or None), notes
        job, config, notes = settings[setting]
        config = with_seed(config, seed.get("seed", config["seed"]))
        validate(RunConfig, config)
        job.hydra.job.num, job.seed = number, config["seed"]
        set_override_dirname(job, run)
        with config_errors():
            folder = root / str(job.hydra.sweep.subdir)
        if len(os.fsencode(longest := max(folder.parts, key=len))) > MAX_NAME_BYTES:
            raise InputError(
                f"hydra.sweep.subdir gives a folder name of {len(longest)} characters "
                f"({longest:.40}...), and the limit is {MAX_NAME_BYTES} bytes. Use "
                "'hydra.sweep.subdir=${hydra.job.num}', or leave long keys out with "
                "hydra.job.config.override_dirname.exclude_keys=[...]."
            )
        label = " ".join(typed.without_secret(t) for t in run if t not in common) or "the run"
        require_same_run(config, folder, "hydra.sweep.dir")
        plans.append(Plan(config, folder, notes, label))
    _refuse_equal_runs({setting: notes for setting, (*_, notes) in settings.items()})
    if len({plan.folder for plan in plans}) < len(plans):
        raise InputError(
            "hydra.sweep.subdir gives two runs one folder. Put ${hydra.job.num} in it."
        )
    return plans


def _refuse_equal_runs(settings: dict[tuple[str, ...], list[str]]) -> None:
    """Refuse to vary a key that has no effect. `settings` maps overrides to their warnings."""
    rests = Counter(
        (typed.key_of(text), frozenset(setting) - {text})
        for setting in settings
        for text in setting
    )
    for key in sorted({key for (key, _), count in rests.items() if count > 1}):
        reasons = [
            next((note for note in notes if note.startswith(f"{key} has no effect")), None)
            for setting, notes in settings.items()
            if key in typed.keys(setting)
        ]
        if all(reasons):
            raise InputError(
                f"The runs that differ in {key} would be equal. {reasons[0]} Vary another key."
            )


def _refuse_varying_root(overrides: frozenset[str], varying: set[str]) -> None:
    """Refuse a folder for all runs whose name depends on a key that varies."""
    for text in overrides:
        named = re.findall(r"\$\{([\w.]+)\}", text) if typed.key_of(text) in FOLDER_KEYS else []
        for key in named:
            if {key, key.removesuffix(".name")} & varying:
                raise InputError(
                    f"{typed.key_of(text)} is the folder of all the runs, but {key} differs "
                    f"between them. Put ${{{key}}} in hydra.sweep.subdir instead."
                )
