"""Names for W&B that tell runs apart, within the lengths and letters that it accepts."""

import hashlib
import json
import re

from qexp.core.arrays import Data

LONGEST_NAME, LONGEST_TAG = 128, 64
#: An override of these, or of a key under them, is no part of a name.
_UNSHOWN = re.compile(
    r"[+~]*((env|policy)=|env\.name=|env\.id='python/|"
    r"(seed|logger|hydra|sweep|experiment|evaluation|checkpoint_seconds)\b)"
)


def worth_showing(overrides: list[str]) -> list[str]:
    """Return the overrides that belong in a run's name."""
    return [text.lstrip("+") for text in overrides if not _UNSHOWN.match(text)]


def showing(config: Data, overrides: list[str]) -> Data:
    """Return the config with `overrides` as `logger.shown`, if the logger leaves that key null."""
    logger = config["logger"]
    is_open = isinstance(logger, dict) and logger.get("shown", []) is None
    return config | {"logger": logger | {"shown": overrides}} if is_open else config


def _shortened(text: str, limit: int) -> str:
    """Cut a text that is too long, and end it in a digest of the whole, to keep it unique."""
    return text if len(text) <= limit else f"{text[: limit - 7]}-{_hashed(text)}"


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]


def _subject(config: Data) -> str:
    """Say what a run is: an env and a policy, or its place in a study."""
    origin = config.get("origin", {})
    if "study" not in origin:
        return f"{config['env']['name']}-{config['policy']['name']}"
    trial = origin["trial"]
    role = f"trial={trial}" if isinstance(trial, int) else trial.replace("trial_", "winner trial=")
    return f"{_shortened(origin['study'], LONGEST_TAG)} {role}"


def _described(config: Data, shown: list[str], ending: str) -> str:
    words = [re.sub(r"\d\.\d{6,}(e-?\d+)?", lambda m: f"{float(m[0]):.4g}", w) for w in shown]
    text = " ".join([_subject(config), *words])
    # There must be room for it in an artifact's name too.
    return f"{_shortened(text, LONGEST_NAME - len(f'policy- {ending}'))} {ending}"


def _digest(config: Data) -> str:
    """Return a digest of the setting, which all its seeds share."""
    setting = {key: config[key] for key in config if key not in ("seed", "logger", "teacher")}
    if setting["env"].get("task_seed") == config["seed"]:
        setting["env"] = setting["env"] | {"task_seed": None}
    return _hashed(repr(json.loads(json.dumps(setting))))


def group_name(config: Data, shown: list[str]) -> str:
    """Name the group of all seeds of one setting. A digest covers the keys that are not shown."""
    return _described(config, shown, _digest(config))


def run_name(config: Data, shown: list[str]) -> str:
    """Name one run by its env, its policy, the `shown` overrides and its seed."""
    return _described(config, shown, f"seed={config['seed']}")


def artifact_name(title: str) -> str:
    """Name an artifact, so that only runs with the same title give versions of it."""
    name = re.sub(r"[^\w.-]+", "-", title, flags=re.ASCII).strip("-")
    return _shortened(name if title.isascii() else f"{name}-{_hashed(title)}", LONGEST_NAME)
