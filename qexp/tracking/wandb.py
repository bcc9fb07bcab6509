"""Weights & Biases: online when there is a key, otherwise offline, and never in the way."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from qexp.core.arrays import Data
from qexp.core.component import Positive
from qexp.core.nested import flatten, with_values
from qexp.core.outputs import is_own, output_path
from qexp.core.secrets import masked, masked_overrides
from qexp.tracking import names
from qexp.tracking.artifacts import SOURCE_FILE
from qexp.tracking.base import PRUNED, Logger
from qexp.tracking.connection import never_fatal, open_run

_ID_FILE = "wandb-id"
_KEPT = "The run folder has everything."
_agents_folders: dict[str, Path] = {}


def _agents_run() -> str:
    return os.environ.get("WANDB_RUN_ID", "") if "WANDB_SWEEP_ID" in os.environ else ""


@dataclass(kw_only=True, eq=False)
class WandbLogger(Logger):
    """One W&B run for each qexp run."""

    project: str | None
    entity: str | None
    group: str | None
    tags: list[str]
    mode: Literal["auto", "online", "offline"]
    timeout: Positive
    #: The overrides that names show.
    shown: list[str] | None = None

    def __post_init__(self) -> None:
        self._run: Any = None

    def start(self, config: Data, folder: Path) -> None:
        self._rows, self._sent = 0, 0
        # An agent has made one run for this process, which a teacher must leave to its student.
        if _agents_run() and _agents_folders.setdefault(_agents_run(), folder) != folder:
            return
        self._open(config, folder)
        if self._run is None:
            return
        with never_fatal("Training goes on."):
            self._sent = self._run.step
            for prefix in ("train/*", "validation/*", "size", "stage"):
                self._run.define_metric(prefix, step_metric="iteration")
            source = Path(config.get("init") or folder, SOURCE_FILE)
            if source.is_file() and not self._run.offline:
                self._run.use_artifact(source.read_text())

    def _open(self, config: Data, folder: Path) -> None:
        config, shown = masked(config), list(map(_masked_word, self.shown or []))
        config = with_values(config, {"logger.shown": shown}) if self.shown else config
        if config.get("teacher"):
            config = with_values(config, {"teacher.logger": config["logger"]})
        self._folder, self._shown, origin = folder, shown, config.get("origin", {})
        given = os.environ.get("WANDB_NAME") if self.name == "wandb" else self.name
        self._title = given or names.run_name(config, shown)
        group = self.group or os.environ.get("WANDB_RUN_GROUP") or names.group_name(config, shown)
        kind = os.environ.get("WANDB_JOB_TYPE") or ("trial" if "study" in origin else "train")
        labels = [f"{key}:{value}" for key, value in origin.items() if key != "trial"]
        with never_fatal(_KEPT):
            options = {
                "id": self._identity(),
                "project": self.project,
                "entity": self.entity,
                "group": group[: names.LONGEST_NAME],
                "name": self._title[: names.LONGEST_NAME],
                "job_type": kind[: names.LONGEST_TAG],
                "tags": [*self.tags, *labels],
                "config": config,
            }
            self._run = open_run(self.mode, folder, self.timeout, options)

    def _identity(self) -> str:
        """Kept in the folder, so that a resumed run is still one W&B run."""
        path = self._folder / _ID_FILE
        if not path.exists() or not re.fullmatch(r"[\w-]+", path.read_text()):
            path.write_text(_agents_run() or os.urandom(6).hex())
        return path.read_text()

    def log(self, row: Data) -> None:
        # Rows that the server has from before a resume are not sent twice.
        if self._run is not None and self._rows >= self._sent:
            sent, self._sent = self._sent, 2**62
            with never_fatal("Training goes on without its curve."):
                self._run.log(row, step=self._rows, commit=True)
                self._sent = sent
        self._rows += 1

    def finish(self, result: Data, rules: list[str]) -> None:
        if self._run is None:
            return
        finished = result["status"] == "finished"
        self._summarize(result)
        if finished:
            self._show(sorted(filter(is_own, self._folder.glob("*.png"))), rules)
            self._attach_policy(result)
        with never_fatal(_KEPT):
            self._run.finish(exit_code=0 if finished or result.get("error") == PRUNED else 1)

    def amend(self, config: Data, folder: Path, summary: Data, files: list[Path]) -> None:
        if (folder / _ID_FILE).is_file():
            self._open(config, folder)
        if self._run is not None:
            self._summarize(summary)
            self._show(files, [])
            with never_fatal(_KEPT):
                self._run.finish()

    def _summarize(self, result: Data) -> None:
        with never_fatal(_KEPT):
            self._run.summary.update({k.replace(".", "/"): v for k, v in flatten(result).items()})

    def _show(self, files: list[Path], rules: list[str]) -> None:
        with never_fatal(_KEPT):
            media = {path.stem: _medium(path) for path in files}
            if media := media | ({"rules": _lines("rule", rules)} if rules else {}):
                self._run.log(media)

    def _attach_policy(self, result: Data) -> None:
        import wandb

        facts = {key: result.get(key) for key in ("env", "policy", "seed", "solved", "size")}
        facts |= {"test_mean": result["test"]["mean"], "overrides": self._shown}
        with never_fatal(_KEPT):
            artifact = wandb.Artifact(names.artifact_name(self._title), "policy", metadata=facts)
            for name in ("policy.json", "rules.txt", "config.yaml", "result.json"):
                if (path := self._folder / name).exists():
                    artifact.add_file(str(path), policy="immutable", skip_cache=True)
            self._run.log_artifact(artifact)


def _masked_word(override: str) -> str:
    """A stored run's names may spell a secret out."""
    key, equals, value = override.partition("=")
    return f"{key}{equals}{masked_overrides({key: value})[key]}"


def _lines(column: str, lines: list[str]) -> Any:
    import wandb

    return wandb.Table(columns=[column], data=[[line] for line in lines])


def _medium(path: Path) -> Any:
    import wandb

    if path.suffix == ".txt":
        return _lines("line", path.read_text(encoding="utf-8").splitlines())
    return wandb.Video(str(path), format="gif") if path.suffix == ".gif" else wandb.Image(str(path))


def log_report(folder: Path, project: str | None) -> None:
    """As a run of its own, with the page, the tables and an artifact of all its files."""
    import pandas
    import wandb

    name = f"report {folder.resolve().name}"[: names.LONGEST_NAME]
    run = open_run("auto", folder, 15, {"project": project, "name": name, "job_type": "report"})
    if run is None:
        return
    kinds = "report", "seeds", "comparisons", "efficiency"
    tables = {kind: output_path(folder / f"{kind}.csv") for kind in kinds}
    html, latex = (output_path(folder / f"report.{ending}") for ending in ("html", "tex"))
    with never_fatal("The report's folder has everything."), run:
        page = wandb.Html(html.read_text(encoding="utf-8"), inject=False)
        frames = {key: wandb.Table(dataframe=pandas.read_csv(path)) for key, path in tables.items()}
        run.log({"page": page, **frames})
        artifact = wandb.Artifact(re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII), "report")
        for path in (*tables.values(), latex, *filter(is_own, folder.glob("figures/*.pdf"))):
            artifact.add_file(str(path), path.relative_to(folder).as_posix(), skip_cache=True)
        run.log_artifact(artifact)
