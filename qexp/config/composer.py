"""Composing configs with Hydra, without touching its global state."""

import functools
import re
import secrets
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from hydra.core.config_loader import ConfigLoader
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from qexp.config import inheriting, protocols, provenance
from qexp.config import overrides as typed
from qexp.config.catalogue import Catalogue
from qexp.config.choices import Choices, settled
from qexp.config.source import loader_for
from qexp.config.tuned import check_tuned_names, tuned_values
from qexp.config.typed_files import read_settings
from qexp.core.arrays import Data
from qexp.core.component import validate
from qexp.core.errors import InputError, suggest
from qexp.core.locations import CONF, use_import_folder
from qexp.core.nested import with_values
from qexp.core.notices import gathered, gathering, warn
from qexp.core.secrets import variables_in, with_references
from qexp.core.shell import command_line
from qexp.experiment.adapting import keys_without_effect
from qexp.experiment.parts import GROUPS, build_part
from qexp.experiment.schema import USUAL_TWIN, RunConfig
from qexp.experiment.teacher import own_classes
from qexp.experiment.training import assemble
from qexp.runs import migrate
from qexp.tracking.names import showing, worth_showing

CHOICES = (*GROUPS, "protocol", "experiment")
FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
#: The defaults list of a root config that spells out every value.
WHOLE = ["base", "_self_"]
#: Under a budget of up to so many steps, a `when` may `choose` by the condition `steps=few`.
FEW_STEPS = 1_000_000

OmegaConf.register_new_resolver("qexp.token", lambda: secrets.token_hex(4), replace=True)
OmegaConf.register_new_resolver("qexp.halfway", lambda a, b: (a + b) / 2, replace=True)


@dataclass(frozen=True)
class Job:
    """One run's config and folder, and the warnings that composing it gave."""

    config: Data
    folder: Path
    warnings: list[str]


class Composer:
    """Turns overrides into checked configs."""

    def __init__(self, config_dir: Path | None = None, config_name: str = "config") -> None:
        self.config_dir = config_dir.expanduser().absolute() if config_dir else None
        self.config_name = config_name.removesuffix(".yaml")
        self._root = (self.config_dir or CONF) / f"{self.config_name}.yaml"
        if self.config_dir is not None:
            if not self.config_dir.is_dir():
                raise InputError(f"--config-dir {config_dir} is not a folder. Check the path.")
            use_import_folder(self.config_dir)
        file = Path(config_name)
        if file.suffix and file.is_file() and (file.is_absolute() or not self._root.is_file()):
            flags = command_line("--config-dir", file.parent, "--config-name", file.stem)
            raise InputError(f"--config-name takes a name and not a path. Write: {flags}")
        self._roots = [*filter(None, [self.config_dir]), CONF]
        self.catalogue = Catalogue(self._roots[::-1])

    def for_hydra(self, text: str) -> str:
        typed.refuse_sweep(text)
        override, key = typed.parse(text), typed.key_of(text)
        line = str(override.input_line)
        if key in ("hydra.launcher", "hydra.sweeper"):
            return line.replace(".", "/", 1)
        if typed.group_of(text) == "sweep":
            raise InputError(f"A sweep is many runs. Start it with qexp.sweep, or as: qexp {text}")
        if override.is_delete() and key in GROUPS:
            options = ", ".join(self.catalogue.options(key))
            raise InputError(f"Every run needs its {key}. Write {key}= and one of: {options}.")
        if override.is_delete() or key.startswith(("hydra.", "hydra/")):
            return line
        if key in CHOICES:
            self.catalogue.find(key, str(override.value()))
            return line.lstrip("+")
        # Any key is let in here, because the schemas have the better message for a wrong one.
        return line if self.catalogue.options(key) else "++" + line.lstrip("+")

    def compose(self, overrides: list[str]) -> DictConfig:
        overrides = list(map(inheriting.fetched, overrides))
        replaced = set(map(typed.key_of, overrides)) & set(CHOICES) if self.is_whole else set()
        if unfit := replaced - GROUPS.keys():
            raise InputError(
                f"{self.config_name}.yaml spells out every value, so {unfit.pop()}= has nothing "
                "to set. Leave it out, or leave out --config-name."
            )
        kept = [text for text in overrides if typed.group_of(text) not in replaced]
        stored = None if self.is_whole else inheriting.stored_config(overrides)
        if stored:
            kept = [*inheriting.choices(stored, overrides, self.catalogue), *kept]
        lines = [self.for_hydra(text) for text in kept]
        choices = settled(self._roots, self.config_name, lines)
        composed = self._load(choices, lines)
        # Only the env itself can tell what its actions are, so this one choice cannot come first.
        for_array = settled(self._roots, self.config_name, [*lines, "actions=array"])
        env_settings = functools.partial(resolved, composed, "env")
        if _differ(for_array, choices) and _kind_of_actions(env_settings) == "array":
            composed = self._load(for_array, lines)
        if _has_few_steps(composed):
            for_few = settled(self._roots, self.config_name, [*lines, "steps=few"])
            composed = (
                composed if for_few.implied == choices.implied else self._load(for_few, lines)
            )
        with config_errors(), open_dict(composed):
            for group in replaced:
                composed[group] = Composer(self.config_dir).option(group, overrides)
            if not self.is_whole:
                provenance.note_own_threshold(composed)
            if stored:
                inheriting.take_settings(composed, stored, overrides)
            for group in GROUPS:
                if isinstance(part := composed.get(group), DictConfig):
                    part.setdefault("name", composed.hydra.runtime.choices.get(group) or "")
        if self.config_dir and (env := composed.hydra.runtime.choices.get("env")):
            check_tuned_names(choices, env)
        set_override_dirname(composed, overrides)
        return composed

    def _load(self, choices: Choices, lines: list[str]) -> DictConfig:
        lines = [*map("=".join, choices.implied.items()), *lines]
        with config_errors():
            return loader_for(choices).load_configuration(self.config_name, lines, RunMode.RUN)

    def _choices(self, composed: DictConfig) -> Choices:
        options = composed.hydra.runtime.choices.items()
        return Choices(self._roots, {group: str(option) for group, option in options})

    def loader(self, composed: DictConfig) -> ConfigLoader:
        """For a launcher, which composes each of its jobs."""
        return loader_for(self._choices(composed))

    @property
    def is_whole(self) -> bool:
        """Whether the root config chooses no options, like a study's best.yaml."""
        return self._root.is_file() and read_settings(self._root).get("defaults") == WHOLE

    def option(self, group: str, overrides: list[str]) -> Data:
        """The settings of the option that the overrides choose for one group."""
        own = [text for text in overrides if typed.group_of(text) == group]
        typed.refuse_deletion(own)
        settings: Data = self.plain(self.compose(own))[group]
        return settings

    def plain(self, composed: DictConfig) -> Data:
        """The run's config as plain data, in which secrets are references."""
        with config_errors():
            keys = [str(key) for key in composed if key not in ("hydra", "experiment")]
            config: Data = {key: resolved(composed, key) for key in keys}
        config = with_references(config, variables_in(str(OmegaConf.to_container(composed))))
        # The file may be one that an earlier release wrote, such as a study's best.yaml.
        config = migrate.settings(self._root, config)
        given = list(composed.hydra.overrides.task)
        provenance.note_typed(config, given)
        if env := composed.hydra.runtime.choices.get("env"):
            tuned = tuned_values(self._choices(composed), env)
            provenance.note_tuned_keys(config, tuned, given)
        config.setdefault("twin", dict(USUAL_TWIN))
        for group in GROUPS.keys() - config.keys():
            options = ", ".join(f"{group}={name}" for name in self.catalogue.options(group))
            raise InputError(
                f"The config has no {group}, and null is no option. Choose from: {options}."
            )
        if experiment := composed.hydra.runtime.choices.get("experiment"):
            config.setdefault("origin", {})["experiment"] = experiment
        return config

    def config(
        self,
        overrides: list[str],
        composed: DictConfig | None = None,
        shown: list[str] | None = None,
        env: Data | None = None,
    ) -> Data:
        """A config that is known to be valid. Its logger names it by `shown`, or the overrides.

        A teacher is given its student's `env`, which may come from `init` and not the overrides.
        """
        composed = self.compose(overrides) if composed is None else composed
        config = self.plain(composed) | ({"env": env} if env else {})
        shown = worth_showing(overrides) if shown is None else shown
        config = showing(config, list(map(typed.without_secret, shown)))
        self._add_teacher(config, overrides)
        with protocols.advising(composed, overrides, self.catalogue.options("protocol"), self._try):
            idle = self.check(config, {"encoding", "backend"} - {*map(typed.key_of, overrides)})
        for key, reason in provenance.among(idle, overrides).items():
            warn(f"{key} has no effect here: {reason}.")
        return config

    def _try(self, overrides: list[str]) -> None:
        config = self.plain(self.compose(overrides))
        self._add_teacher(config, overrides)
        self.check(config)

    def _add_teacher(self, config: Data, overrides: list[str]) -> None:
        """`optimizer.teacher` may name what to train, whose keys are set under `teacher.`."""
        optimizer = config.get("optimizer")
        name = optimizer.get("teacher") if isinstance(optimizer, dict) else None
        if name == "auto":
            continuous = _kind_of_actions(lambda: config["env"]) == "continuous"
            name = config["optimizer"]["teacher"] = "sac" if continuous else "dqn"
        if name not in (*self.catalogue.options("policy"), "sac"):
            if "teacher" in config:
                raise InputError("teacher.* is for optimizer=distill with a policy as its teacher.")
            return
        shared = ("env", "seed", "logger", "curriculum", "twin", "evaluation")
        inherited = [text for text in overrides if typed.group_of(text) in shared]
        own = [
            text.split(".", 1)[1] for text in overrides if text.lstrip("+").startswith("teacher.")
        ]
        method = ["policy=mlp", "optimizer=sac"] if name == "sac" else [f"policy={name}"]
        chosen = f"env={typed.quoted(inheriting.env_option(config['env']))}", *method
        try:
            teacher = self.config([*inherited, *chosen, *own], env=config["env"])
        except InputError as error:
            if str(error).startswith(tuple(map(typed.key_of, own))):
                raise InputError(f"teacher.{error}") from None
            raise
        config["teacher"] = teacher | {key: config[key] for key in ("env", "seed", "logger")}

    def _refuse_unnamed_classes(self, teacher: Path) -> None:
        """A teacher's folder may be a stranger's, so it loads only code that an option names."""
        for group, target in own_classes(teacher).items():
            options = (read_settings(path) for path in self.catalogue.options(group).values())
            if not any(target in str(settings) for settings in options):
                raise InputError(
                    f"The teacher's {group} is {target}, which no option here names. Name the "
                    f"folder that holds its {group}/NAME.yaml with --config-dir (in Python: "
                    "config_dir=)."
                )

    def amended(self, stored: Data, overrides: list[str]) -> Data:
        """A run's stored config with some changes. Choosing an option replaces its whole group."""
        validate(RunConfig, stored)
        typed.refuse_deletion(overrides)
        changes = typed.values(overrides)
        for group in GROUPS.keys() & changes.keys():
            stored = stored | {group: self.option(group, overrides)}
            del changes[group]
        config = with_references(with_values(stored, changes))
        provenance.note_typed(config, overrides)
        return config

    def with_shipped_threshold(self, stored: Data) -> Data:
        """For a stored config that does not say whether its mark was the env file's."""
        env = validate(RunConfig, stored).env
        if "shipped" in env or env.get("name") not in self.catalogue.options("env"):
            return stored
        file = self.compose([f"env={typed.quoted(env['name'])}"]).env
        shipped = file.get("shipped") and OmegaConf.to_container(file.shipped)
        return stored | {"env": env | {"shipped": shipped}} if shipped else stored

    def check(self, config: Data, following: Set[str] = frozenset()) -> dict[str, str]:
        """Raises InputError if it cannot run. Gives the keys that have no effect."""
        optimizer = config.get("optimizer")
        if isinstance(optimizer, dict) and "teacher" in optimizer and "teacher" not in config:
            self._refuse_unnamed_classes(Path(str(optimizer["teacher"])))
        with self.catalogue.advising(following):
            return keys_without_effect(assemble(config, Path()))

    def job(self, overrides: list[str], composed: DictConfig | None = None) -> Job:
        composed = self.compose(overrides) if composed is None else composed
        if is_many(composed):
            raise InputError("An experiment is many runs. Start it with qexp.multirun.")
        with gathering():
            config = self.config(overrides, composed)
            return Job(config, output_folder(composed, overrides), gathered())


def _differ(first: Choices, second: Choices) -> bool:
    """Whether they choose other options, or give the policy or the optimizer other values."""
    names = [f"{group}/{first.options.get(group)}" for group in ("policy", "optimizer")]
    return first.implied != second.implied or any(
        first.read(name) != second.read(name) for name in names
    )


def _has_few_steps(composed: DictConfig) -> bool:
    steps = OmegaConf.select(composed, "budget.env_steps", throw_on_resolution_failure=False)
    return isinstance(steps, int | float) and steps <= FEW_STEPS


def _kind_of_actions(settings: Callable[[], object]) -> Literal["array", "continuous"] | None:
    """Of the env with those settings. An array holds whole numbers, and a plain list is None."""
    try:
        env = {"name": ""} | cast(Data, settings())
        controls = build_part("env", env, trust=True).declared_space.controls
    except (InputError, OmegaConfBaseException, ValueError, TypeError):
        # The check of the whole config has the better message.
        return None
    if controls is None:
        return None
    return "continuous" if controls.continuous else "array"


def resolved(composed: DictConfig, key: str) -> object:
    node = OmegaConf.select(composed, key, throw_on_missing=True)
    if not OmegaConf.is_config(node):
        return node
    return cast(object, OmegaConf.to_container(node, resolve=True, throw_on_missing=True))


def set_override_dirname(composed: DictConfig, overrides: list[str]) -> None:
    """From the overrides as they were typed, and not as `for_hydra` respelt them."""
    job, form = composed.hydra.job, composed.hydra.job.config.override_dirname
    shown = map(typed.without_secret, overrides)
    lines = sorted(
        str(each.input_line)
        for each in map(typed.parse, shown)
        if not each.is_hydra_override() and each.key_or_group not in form.exclude_keys
    )
    job.override_dirname = form.item_sep.join(lines).replace("=", form.kv_sep)


def is_many(composed: DictConfig) -> bool:
    return "experiment" in composed or composed.hydra.mode == RunMode.MULTIRUN


def output_folder(composed: DictConfig, overrides: list[str], many: bool = False) -> Path:
    """Hydra has a key for one run and a key for many. Either counts if it alone is typed."""
    keys = FOLDER_KEYS[:: -1 if many else 1]
    key = next((key for key in keys if key in map(typed.key_of, overrides)), keys[0])
    with config_errors():
        if not (folder := str(resolved(composed, key))):
            raise InputError(f"{key} is empty. Name a folder, or leave the key out.")
    return Path(folder).expanduser().absolute()


@contextmanager
def config_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        missing = str(error.missing_cfg_file)
        hint = suggest(missing.rpartition("/")[2], error.options) if error.options else ""
        raise InputError(f"There is no config {missing}. {hint or 'Check its name.'}") from None
    except (HydraException, OmegaConfBaseException, OSError, ValueError) as error:
        lines = str(error).strip().splitlines() or [type(error).__name__]
        if lines[0].startswith("Missing mandatory value"):
            key = getattr(error, "full_key", "")
            raise InputError(f"{key} needs a value. Add {key}=... to the command.") from None
        if unknown := re.match(r"Could not override '(hydra\..+)'", lines[0]):
            raise InputError(
                f"{unknown[1]} is not among the keys that --cfg hydra shows. Check its spelling, "
                "choose its launcher with hydra/launcher=..., or put + before a new entry."
            ) from None
        raise InputError(" ".join(line.strip() for line in lines[:2])) from None


def with_seed(config: Data, seed: object) -> Data:
    teacher = {"teacher": with_seed(config["teacher"], seed)} if "teacher" in config else {}
    return config | {"seed": seed} | teacher
