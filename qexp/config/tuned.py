"""An env file's `tuned:` block, served to Hydra as if each entry were tuned/NAME/ENV.yaml."""

import json
import re
from pathlib import Path

from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf

from qexp.config.typed_files import read_settings, register_source
from qexp.core.arrays import Data
from qexp.core.errors import InputError, suggest
from qexp.core.files import read_typed_text
from qexp.core.locations import CONF

WITH_SHARP = CONF / "encoding" / "shared" / "with_sharp.yaml"


def tuned_values(
    roots: list[Path], env: str, sharp: bool = False, below: tuple[str, ...] = ()
) -> dict[str, Data]:
    """An env has the values of the envs in its `defaults`, and its own over them.

    An entry may hold other values for `encoding=sharp`, under the key `sharp`.
    """
    files = [path for root in roots if (path := root / "env" / f"{env}.yaml").is_file()]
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
            values |= tuned_values(roots, parent.removeprefix("/env/"), sharp, (*below, env))
    for name, own in block.items():
        values[name] = {} if own is None else values.get(name, {}) | own
        if not isinstance(special := values[name].pop("sharp", {}), dict):
            raise InputError(f"In {file}, write tuned.{name}.sharp as keys with their values.")
        values[name] |= special if sharp else {}
    return values


def check_tuned_names(roots: list[Path], env: str) -> None:
    """An entry that no option asks for would silently do nothing."""
    files = (path for root in roots for path in root.glob("[ebop]*/**/*.yaml"))
    unknown, known = set(tuned_values(roots, env)), set[str]()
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


@register_source
class TunedConfigs(ConfigSource):
    """Its path has a flag for sharp rules, then the folders of configs, the winning one first."""

    @staticmethod
    def scheme() -> str:
        return "tuned"

    @classmethod
    def address(cls, roots: list[Path], sharp: bool) -> str:
        return f"{cls.scheme()}://{json.dumps([sharp, *map(str, roots)])}"

    def _values(self, config_path: str) -> Data | None:
        if not (found := re.fullmatch(r"tuned/(\w+)/(.+?)(\.yaml)?", config_path)):
            return None
        sharp, *roots = json.loads(self.path)
        own = tuned_values(list(map(Path, roots)), found[2], sharp).get(found[1])
        common = read_settings(WITH_SHARP).get(found[1]) if sharp else None
        return common | (own or {}) if common else own

    def load_config(self, config_path: str) -> ConfigResult:
        values = OmegaConf.create(self._values(config_path) or {})
        return ConfigResult(self.provider, self.full_path(), values, {"package": None})

    def is_config(self, config_path: str) -> bool:
        return self._values(config_path) is not None

    def is_group(self, config_path: str) -> bool:
        return False

    def available(self) -> bool:
        return True

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return []
