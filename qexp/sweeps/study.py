"""A study that any number of processes work on, and that continues after a kill."""

import contextlib
import glob
import hashlib
import json
import math
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import optuna
from optuna.trial import FrozenTrial, TrialState

from qexp.config import provenance
from qexp.config.composer import Composer, with_seed
from qexp.config.overrides import key_of, parse
from qexp.config.plans import require_same_run
from qexp.config.typed_files import read_settings
from qexp.core.arrays import Data
from qexp.core.documents import read_document, write_document
from qexp.core.errors import InputError, QexpError, Stopped, describe, disk_is_full
from qexp.core.files import make_folder
from qexp.core.given import unversioned
from qexp.core.locations import SWEEPS
from qexp.core.nested import flatten
from qexp.core.notices import QexpWarning, gathered, gathering, warn
from qexp.core.secrets import with_references
from qexp.envs.playing.versions import changes
from qexp.experiment.inputs import inputs_now
from qexp.experiment.parts import build_part
from qexp.experiment.recording import Watcher, unwatched
from qexp.experiment.schema import comparable
from qexp.experiment.training import assemble, train_or_resume
from qexp.runs import migrate
from qexp.sweeps import space as spaces
from qexp.sweeps.spec import INFO, Spec
from qexp.sweeps.storage import Database, Journal
from qexp.tracking.base import PRUNED

# Far from the small seeds that people test with, so that tuning has not seen those runs' episodes.
FIRST_TUNING_SEED, FIRST_FRESH_SEED = 1_000_000, 2_000_000
#: A trial's runs are scored by validation, so their tests and pictures are kept small.
LIGHT = ["evaluation.episodes=20", "evaluation.pictures=false"]
REPORTS_PER_RUN = 4
#: When this many trials have ended and all have failed, the study gives up.
FAILURES_TO_GIVE_UP = 10


class _Pruned(Stopped):
    pass


@dataclass
class _Claim:
    """study.json, apart from the parts that are compared."""

    name: str


def _digest(content: Data) -> str:
    # As JSON holds it, since keys of several types cannot be sorted.
    text = json.dumps(json.loads(json.dumps(content)), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:6]


def is_lost(trial: FrozenTrial) -> bool:
    return bool(trial.user_attrs.get("lost"))


class Study:
    """The trials of one sweep."""

    def __init__(self, spec: Spec, composer: Composer) -> None:
        self.spec, self.composer = spec, composer
        with gathering():
            self.base = composer.config(spec.base)
            self._warnings = gathered()
        circuit = self.base["policy"].get("circuit")
        self._inputs = {**inputs_now(assemble(self.base, Path())), "the circuit": circuit}
        self._find_folder()

    def _find_folder(self) -> None:
        spec = self.spec
        unaffected = ("logger", "checkpoint_seconds", "seed")
        self._identity = {
            "space": spec.public()["space"],
            "objective": list(spec.objective.items()),
            "number of seeds": spec.seeds,
            "config": {
                key: value
                for key, value in comparable(unversioned(self.base)).items()
                if key not in unaffected
            },
        }
        stem = f"{spec.name}_{self.base['env']['name']}_"
        self.name = stem + _digest(self._identity)
        self.folder = Path(spec.dir or f"outputs/sweeps/{self.name}").expanduser().absolute()
        if not spec.dir and (begun := self._begun_as(stem)):
            self.folder = begun
        elif not spec.dir and (self.folder / "study.json").exists():
            # That study had the same settings, but other inputs.
            self.name = stem + _digest(self._identity | self._inputs)
            self.folder = self.folder.with_name(self.name)

    def _begun_as(self, stem: str) -> Path | None:
        """The folder in which this study was begun, whose digest another release may have made."""
        paths = self.folder.parent.glob(f"{glob.escape(stem)}??????/study.json")
        for path in sorted(paths, key=lambda path: (path.parent != self.folder, path)):
            with contextlib.suppress(InputError):
                changed = changes(read_document(path).get("inputs", {}), self._inputs)
                if not changed and self._difference(path) is None:
                    return path.parent
        return None

    def _difference(self, path: Path) -> str | None:
        """The first part in which the study.json at `path` is not of this study."""
        stored = read_document(path, _Claim)
        if isinstance(stored.get("config"), dict):
            config = with_references(migrate.settings(path, stored["config"]))
            stored["config"] = comparable(unversioned(config))
        identity = json.loads(json.dumps(self._identity))
        return next((part for part in identity if stored.get(part) != identity[part]), None)

    def check(self) -> None:
        """Refuse a space that leads to a config which cannot run."""
        reasons, effective = dict[str, str](), set[str]()
        for overrides in dict.fromkeys(
            tuple(spaces.as_overrides(s)) for s in spaces.probes(self.spec.space)
        ):
            try:
                with warnings.catch_warnings(action="ignore", category=QexpWarning):
                    config = self.composer.config([*self.spec.base, *overrides])
                    idle = provenance.among(self.composer.check(config), list(overrides))
            except InputError as error:
                raise InputError(
                    f"sweep.space leads to a setting that cannot run: {error}"
                ) from None
            reasons |= idle
            effective |= set(map(key_of, overrides)) - idle.keys()
        self._leave_out({key: reasons[key] for key in reasons if key not in effective})
        modelled = build_part("env", self.base["env"], trust=True).model is not None
        if "validation.fidelity" in self.spec.objective and not modelled:
            raise InputError("validation.fidelity needs a known model. Use env=grid_5x3.")

    def _leave_out(self, idle: dict[str, str]) -> None:
        """`idle` has the searched keys that have no effect, each with the reason.

        A shipped sweep serves many policies, and does without them. A user's own is refused.
        """
        notes = [f"{key} has no effect here: {reason}." for key, reason in idle.items()]
        claim, shipped = self.folder / "study.json", SWEEPS / f"{self.spec.name}.yaml"
        is_begun = claim.exists() and self._difference(claim) is None
        optional = read_settings(shipped)["space"] if shipped.is_file() else {}
        if len(idle) == len(self.spec.space) or not (is_begun or idle.keys() <= optional.keys()):
            raise InputError(
                f"This sweep would compare equal runs. {' '.join(notes)} Search other keys."
            )
        if idle and not is_begun:
            self.spec.space = {k: each for k, each in self.spec.space.items() if k not in idle}
            self._find_folder()
            notes = [f"{note} It is not searched." for note in notes]
        with gathering(self._warnings):
            for note in notes:
                warn(note)
            self._warnings = gathered()

    def open(self) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
        make_folder(self.folder, "sweep.dir")
        url = self.spec.storage
        self._store = Database(url, self.name) if url else Journal(self.folder)
        with self._store.turn():
            self._claim_folder()
            self.optuna = optuna.create_study(
                storage=self._store.storage,
                study_name=self.name,
                directions=list(self.spec.objective.values()),
                pruner=self._pruner(),
                load_if_exists=True,
            )
            self.optuna.set_metric_names(list(self.spec.objective))
            if "inputs" not in self.optuna.user_attrs and not self.optuna.trials:
                self.optuna.set_user_attr("inputs", self._inputs)
        self._require_same_inputs()

    def _require_same_inputs(self) -> None:
        """The best trial vouches for the rest, but for those that name another file or option."""
        if changed := changes(self.optuna.user_attrs.get("inputs", {}), self._inputs):
            raise InputError(
                f"The inputs of the study {self.name} have changed since it began: "
                f"{' and '.join(changed[:3])}. Undo the change, or start another study with "
                "sweep.dir=... (in a shared database, also with sweep.name=...)."
            )
        trials = self.optuna.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        maximize = next(iter(self.spec.objective.values())) == "maximize"
        checked: set[str] = set()
        for trial in sorted(trials, key=lambda trial: trial.values[0], reverse=maximize):
            drawn = trial.user_attrs["overrides"]
            names = {"", *(text for text in drawn if isinstance(parse(text).value(), str))}
            if not names <= checked:
                checked |= names
                folder = self.folder / "trials" / str(trial.number)
                config = self.composer.config([*LIGHT, *self.spec.base, *drawn], shown=[])
                self._checked(config, folder, FIRST_TUNING_SEED, trial.number)

    def _claim_folder(self) -> None:
        path = self.folder / "study.json"
        if not path.exists():
            write_document(path, {"name": self.name, **self._identity, "inputs": self._inputs})
        if part := self._difference(path):
            raise InputError(
                f"{self.folder} holds a study with another {part}. Repeat the first command "
                "to continue it, or choose another folder with sweep.dir=..."
            )
        self.name = read_document(path)["name"]

    def _pruner(self) -> optuna.pruners.BasePruner:
        if self.spec.pruner == "median":
            return optuna.pruners.MedianPruner(
                n_startup_trials=4, n_warmup_steps=REPORTS_PER_RUN // 2
            )
        if self.spec.pruner == "halving":
            return optuna.pruners.SuccessiveHalvingPruner(min_resource=2, reduction_factor=2)
        return optuna.pruners.NopPruner()

    def _sampler(self, number: int) -> optuna.samplers.BaseSampler:
        # Storage keeps no sampler state. A seed per trial keeps restarts and workers from
        # repeating each other's draws.
        seed = (self.spec.sampler_seed * 1_000_003 + number) % 2**32
        if self.spec.sampler == "tpe":
            return optuna.samplers.TPESampler(seed=seed, n_startup_trials=8, constant_liar=True)
        if self.spec.sampler == "nsga2":
            return optuna.samplers.NSGAIISampler(population_size=10, seed=seed)
        return optuna.samplers.RandomSampler(seed)

    def counted(self) -> list[FrozenTrial]:
        """The trials that count toward `sweep.trials`, after marking those whose worker died."""
        for trial in self.optuna.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            if not self._store.is_running(trial.number):
                self._give_up(trial, "Its worker was stopped.", lost=True)
        return [trial for trial in self.optuna.get_trials(deepcopy=False) if not is_lost(trial)]

    def _give_up(self, trial: FrozenTrial | optuna.Trial, reason: str, lost: bool) -> None:
        storage = self._store.storage
        # Another worker may have closed the trial first.
        with contextlib.suppress(optuna.exceptions.UpdateFinishedTrialError):
            storage.set_trial_user_attr(trial._trial_id, "reason", reason)
            storage.set_trial_user_attr(trial._trial_id, "lost", lost)
        self._close(trial.number, TrialState.FAIL)

    def _close(self, number: int, state: TrialState, values: list[float] | None = None) -> None:
        with contextlib.suppress(optuna.exceptions.UpdateFinishedTrialError):
            self.optuna.tell(number, values, state, skip_if_finished=True)

    def work(self, announce: Callable[[FrozenTrial], None]) -> None:
        """Run trials until the study has its total and none is running anywhere."""
        while True:
            with contextlib.ExitStack() as holding:
                with self._store.turn():
                    trials = self.counted()
                    trial = self._ask(trials)
                    if trial is not None:
                        holding.enter_context(self._store.running(trial.number))
                        setting = spaces.draw(self.spec.space, trial)
                        trial.set_user_attr("overrides", spaces.as_overrides(setting))
                if trial is not None:
                    self._try(trial)
                    announce(self.optuna.get_trials(deepcopy=False)[trial.number])
                elif all(each.state.is_finished() for each in trials):
                    return
                else:
                    time.sleep(0.1)

    def _ask(self, trials: list[FrozenTrial]) -> optuna.Trial | None:
        states = [trial.state for trial in trials if trial.state != TrialState.WAITING]
        hopeless = states.count(TrialState.FAIL) == len(states) >= FAILURES_TO_GIVE_UP
        if len(states) >= self.spec.trials or hopeless:
            return None
        if self.spec.sampler == "grid" and len(states) == len(trials):
            # Optuna's own grid samplers never return to a point whose trial was lost.
            taken = [trial.params for trial in trials]
            point = next((p for p in spaces.grid(self.spec.space) if p not in taken), None)
            if point is None:
                return None
            self.optuna.enqueue_trial(point)
        self.optuna.sampler = self._sampler(len(self.optuna.get_trials(deepcopy=False)))
        return self.optuna.ask()

    def _try(self, trial: optuna.Trial) -> None:
        try:
            values = self._score(trial)
        except _Pruned:
            self._close(trial.number, TrialState.PRUNED)
        except Exception as error:
            # Neither is the trial's fault, so it must not use up a place in the study.
            if disk_is_full(error) or (isinstance(error, Stopped) and error.exit_status > 1):
                raise
            self._give_up(trial, describe(error), lost=False)
        else:
            self._close(trial.number, TrialState.COMPLETE, values)

    def _score(self, trial: optuna.Trial) -> list[float]:
        drawn = trial.user_attrs["overrides"]
        config = self.composer.config([*LIGHT, *self.spec.base, *drawn], shown=[])
        scores: list[list[float]] = []
        for index in range(self.spec.seeds):
            folder = self.folder / "trials" / str(trial.number)
            watcher = self._reporter(trial, index, scores)
            result = flatten(
                self.run(config, folder, FIRST_TUNING_SEED + index, trial.number, watcher)
            )
            if found := result.get("simulation.disagreement"):
                raise QexpError(f"The compiled step departs from the env: {found}")
            for key in self.spec.objective.keys() - result.keys():
                known = ", ".join(each for each in result if each.startswith(INFO)) or "no number"
                raise InputError(f"The run has no {key}. The env's last info gives {known}.")
            scores.append([float(result[key]) for key in self.spec.objective])
            if not all(map(math.isfinite, scores[-1])):
                raise ValueError(f"the objective is {scores[-1]}")
            if len(self.spec.objective) == 1:
                trial.report(statistics.fmean(s for (s,) in scores), (index + 1) * REPORTS_PER_RUN)
                if index + 1 < self.spec.seeds and trial.should_prune():
                    raise _Pruned(PRUNED)
        return [statistics.fmean(column) for column in zip(*scores, strict=True)]

    def _reporter(self, trial: optuna.Trial, index: int, scores: list[list[float]]) -> Watcher:
        """Part-way through a run, the learning curve stands in for the objective."""
        metric = next(iter(self.spec.objective)).replace(".area", ".mean").replace(".", "/")
        reported = 0

        def watch(row: Data, total: int) -> None:
            nonlocal reported
            part = row["iteration"] * REPORTS_PER_RUN // total
            if reported < part < REPORTS_PER_RUN and "/" in metric and metric in row:
                reported = part
                so_far = statistics.fmean([*(score for (score,) in scores), row[metric]])
                trial.report(so_far, index * REPORTS_PER_RUN + part)
                if trial.should_prune():
                    raise _Pruned(PRUNED)

        return watch if len(self.spec.objective) == 1 else unwatched

    def run(
        self, config: Data, folder: Path, seed: int, trial: int | str, watcher: Watcher = unwatched
    ) -> Data:
        with gathering(self._warnings):
            return train_or_resume(*self._checked(config, folder, seed, trial), watcher).result

    def _checked(
        self, config: Data, folder: Path, seed: int, trial: int | str
    ) -> tuple[Data, Path]:
        """The config and the folder of one seed's run. That folder holds no other run."""
        config = with_seed(config, seed) | {"origin": {"study": self.name, "trial": trial}}
        require_same_run(config, path := folder / f"seed_{seed}", "sweep.dir")
        return config, path
