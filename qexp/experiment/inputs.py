"""Digests of what a run was made from besides its config, by which reports tell runs apart."""

import hashlib
import inspect
from pathlib import Path

from qexp.core.arrays import Data
from qexp.envs.playing.conduct import name_changes
from qexp.experiment.parts import Parts

_GROUPS = ("env", "encoding", "policy", "optimizer", "backend", "curriculum", "twin")


def with_digests(lineage: Data, parts: Parts) -> Data:
    """`lineage` holds the earlier digests of a run that is resumed."""
    trial = parts.task.conduct.digest
    own = {group: parts.task if group == "env" else getattr(parts, group) for group in _GROUPS}
    now = {
        "env_digests": parts.task.source_digests | ({"play": trial} if trial else {}),
        "code_digests": {
            group: digest for group, part in own.items() if (digest := _code_digest(type(part)))
        },
    }
    name_changes(lineage.get("env_digests", {}), now["env_digests"])
    # A run that met two versions is like no run that met only one.
    replaced = [
        {key: before}
        for key, digests in now.items()
        if (before := lineage.get(key)) and before != digests
    ]
    history = {"earlier_digests": [*lineage.get("earlier_digests", []), *replaced]}
    return lineage | {key: value for key, value in (now | history).items() if value}


def _code_digest(kind: type) -> str | None:
    """Of the files that define a user's class."""
    modules = [
        inspect.getmodule(base)
        for base in kind.__mro__
        if base.__module__.partition(".")[0] not in ("qexp", "builtins", "typing", "abc")
    ]
    files = [Path(getattr(module, "__file__", None) or "") for module in modules]
    code = b"".join(file.read_bytes() for file in files if file.is_file())
    return hashlib.sha256(code).hexdigest()[:16] if code else None
