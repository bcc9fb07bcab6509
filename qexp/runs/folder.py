"""The files of one run."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml

from qexp.core.arrays import Data
from qexp.core.component import validate
from qexp.core.cost import Cost
from qexp.core.documents import damaged, read_document, to_json
from qexp.core.errors import InputError, QexpError
from qexp.core.files import to_yaml, write_atomically


@dataclass
class _Mean:
    mean: float


@dataclass
class _Test(_Mean):
    ci95: tuple[float, float]
    episodes: int
    exact: float | None


@dataclass
class _Result:
    """The keys of result.json that readers rely on."""

    status: Literal["running", "finished", "interrupted", "failed"]
    env: str
    policy: str
    backend: str
    seed: int
    iterations: int
    cost: Cost


@dataclass
class _FinishedResult(_Result):
    solved: bool | None
    size: int
    train: _Mean
    test: _Test


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.result = path / "result.json"
        self.policy = path / "policy.json"
        self.metrics = path / "metrics.jsonl"
        self.checkpoint = path / "checkpoint.npz"
        self.evaluations = path / "evaluations"

    @property
    def holds_run(self) -> bool:
        return self.config.is_file() or self.result.is_file()

    @property
    def finished(self) -> bool:
        return self.result.is_file() and self.read_result()["status"] == "finished"

    @property
    def resume_command(self) -> str:
        return f"qexp resume {shlex.quote(str(self.path))}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second process out. The system frees the lock if this one is killed."""
        import filelock

        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(
                f"Another process is training in {self.path}. Wait for it, or use another folder."
            ) from None
        with lock:
            for draft in self.path.glob(".*.tmp"):
                draft.unlink(missing_ok=True)
            yield

    def write_config(self, config: Data) -> None:
        write_atomically(self.config, to_yaml(config))

    def read_config(self) -> Data:
        try:
            # Plain YAML, not OmegaConf: a stranger's ${...} must stay text.
            config = yaml.safe_load(self.config.read_bytes())
        except (OSError, yaml.YAMLError) as error:
            raise damaged(self.config, str(error).splitlines()[0]) from None
        if not isinstance(config, dict):
            raise damaged(self.config, "it holds no settings")
        return config

    def read_result(self) -> Data:
        result = read_document(self.result)
        try:
            validate(_FinishedResult if result.get("status") == "finished" else _Result, result)
        except InputError as error:
            fix = f"Restore it, or delete it and rebuild it with: {self.resume_command}"
            raise damaged(self.result, str(error).split(". ")[0], fix) from None
        return result

    def append_metrics(self, row: Data) -> None:
        try:
            with self.metrics.open("a", encoding="utf-8") as file:
                file.write(to_json(row) + "\n")
        except OSError as error:
            raise QexpError(f"Cannot write {self.metrics}: {error.strerror}.") from error

    def write_metrics(self, rows: list[Data]) -> None:
        write_atomically(self.metrics, "".join(to_json(row) + "\n" for row in rows))

    def read_metrics(self) -> list[Data]:
        if not self.metrics.is_file():
            return []
        # Whatever follows the last line end is a row that a kill cut short.
        lines = self.metrics.read_bytes().split(b"\n")[:-1]
        try:
            return [dict(json.loads(line)) for line in lines if line.strip()]
        except (ValueError, TypeError) as error:
            raise damaged(self.metrics, error) from None

    def read_evaluations(self) -> list[Data]:
        return [read_document(path) for path in sorted(self.evaluations.glob("*.json"))]


def score_of(test: Data) -> float:
    """The exact return where it is known, and otherwise the test's mean."""
    return float(test["mean"] if test["exact"] is None else test["exact"])
