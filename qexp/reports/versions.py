"""Telling apart runs whose configs are equal, but whose files were not."""

import hashlib
import json
from collections import defaultdict

from qexp.core.arrays import Data

#: For each input, the keys of a setting that name it.
_NAMED_BY = {
    "env": ("env.", "curriculum."),
    "init": ("init",),
    "policy.circuit": ("policy.circuit", "policy.input_layer", "encoding.", "env.name"),
    "teacher": ("optimizer.teacher",),
} | {
    group: (f"{group}._target_",)
    for group in ("encoding", "policy", "optimizer", "backend", "curriculum")
}


def digest(content: object, length: int = 6) -> str:
    text = json.dumps(content, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def inputs_of(config: Data, result: Data) -> Data:
    """The digests that a run recorded, for each input."""
    code, init = result.get("code_digests", {}), result.get("init", {})
    found = dict(code) | {
        "env": [result.get("env_digests"), code.get("env"), result.get("earlier_digests")],
        "init": [init.get("sha256"), init.get("rules_sha256")],
        "policy.circuit": config["policy"].get("definition"),
        "teacher": result.get("teacher", {}).get("sha256"),
    }
    return {k: v for k, v in found.items() if (any(v) if isinstance(v, list) else v)}


def add_versions(runs: list[tuple[Data, Data, bool]]) -> None:
    """Each run is its setting, its inputs and whether it finished. Where one name stood for
    several contents, the settings gain a key such as `env.version`."""
    for name, prefixes in _NAMED_BY.items():
        alike = defaultdict(list)
        for setting, inputs, finished in runs:
            naming = {key: value for key, value in setting.items() if key.startswith(prefixes)}
            # A run without a score may have stopped before it recorded anything.
            version = digest(inputs[name]) if name in inputs else "unknown" if finished else None
            if naming:
                alike[digest(naming, 64)].append((setting, version))
        for peers in alike.values():
            versions = sorted({version for _, version in peers if version})
            for setting, version in peers if len(versions) > 1 else []:
                setting[f"{name}.version"] = version or "unknown"
