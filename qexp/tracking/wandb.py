"""Weights & Biases: online when there is a key, otherwise offline, and never in the way."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from qexp.core.arrays import Data
from qexp.core.component import Positive
from qexp.core.errors import describe
from qexp.core.nested import flatten
from qexp.tracking.base import PRUNED, Logger

_ID_FILE = "wandb-id"


@dataclass(kw_only=True, eq=False)
class WandbLogger(Logger):
    """One W&B run for each qexp run."""

    project: str | None
    entity: str | None
    group: str | None
    tags: list[str]
    mode: Literal["auto", "online", "offline"]
    timeout: Positive

    def __post_init__(self) -> None:
        self._run: Any = None

    @contextmanager
    def _never_fatal(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            reason = describe(error).splitlines()[0]
            print(f"warning: W&B failed ({reason}). {consequence}", file=sys.stderr)
            self._run = None

    def start(self, config: Data, folder: Path) -> None:
        self._folder = folder
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        mode = "offline"
        with self._never_fatal("Logging offline instead: upload it later with wandb sync."):
            mode = self._mode()
            if mode == "online":
                self._open(config, mode)
        if self._run is None and mode != "disabled":
            if mode == "online":
                # The client still holds the id of the run that it could not open.
                (folder / _ID_FILE).unlink(missing_ok=True)
            with self._never_fatal("The run folder still gets everything."):
                self._open(config, "offline")

    def _mode(self) -> str:
        mode = os.environ.get("WANDB_MODE", "online") if self.mode == "auto" else self.mode
        if mode != "online":
            return mode
        import wandb

        if wandb.login(prompt=False, verify=False):
            return "online"
        if self.mode == "online":
            print("warning: no W&B key, so logging offline. Run wandb login.", file=sys.stderr)
        return "offline"

    def _open(self, config: Data, mode: Literal["online", "offline"] | Any) -> None:
        import wandb

        origin = config.get("origin", {})
        setting = _setting_name(config)
        labels = [f"{key}:{value}"[:64] for key, value in origin.items() if key != "trial"]
        inherited = [tag for tag in os.environ.get("WANDB_TAGS", "").split(",") if tag]
        self._run = wandb.init(
            mode=mode,
            dir=os.environ.get("WANDB_DIR", self._folder),
            id=self._identity(),
            resume="allow" if mode == "online" else None,
            reinit="create_new",
            project=self.project or os.environ.get("WANDB_PROJECT", "qexp"),
            entity=self.entity,
            group=self.group or os.environ.get("WANDB_RUN_GROUP", setting),
            name=os.environ.get("WANDB_NAME", f"{setting}-seed{config['seed']}"),
            job_type=os.environ.get("WANDB_JOB_TYPE", "trial" if "study" in origin else "train"),
            tags=[*self.tags, *inherited, *labels],
            config=config,
            settings=wandb.Settings(
                silent=True,
                console="off",
                init_timeout=self.timeout,
                finish_timeout=self.timeout * 3,
                # These would record the command line, which may hold a database password,
                # and probe cloud metadata addresses.
                x_disable_meta=True,
                x_disable_stats=True,
                x_disable_machine_info=True,
                x_save_requirements=False,
                disable_git=True,
                disable_job_creation=True,
                save_code=False,
            ),
        )
        for prefix in ("train/*", "validation/*", "size", "stage"):
            self._run.define_metric(prefix, step_metric="iteration")
        self._rows, self._sent = 0, self._run.step
        if mode == "online":
            print(f"W&B: {self._run.url}", file=sys.stderr)

    def _identity(self) -> str:
        """Kept in the folder, so that a resumed run is still one W&B run."""
        path = self._folder / _ID_FILE
        if not path.exists() or not path.read_text().isalnum():
            path.write_text(os.urandom(6).hex())
        return path.read_text()

    def log(self, row: Data) -> None:
        if self._run is not None:
            with self._never_fatal("Training goes on without it."):
                # Rows that the server has from before a resume are not sent twice.
                if self._rows >= self._sent:
                    self._run.log(row, step=self._rows, commit=True)
                self._rows += 1

    def finish(self, result: Data, rules: list[str]) -> None:
        run = self._run
        if run is None:
            return
        finished = result["status"] == "finished"
        with self._never_fatal("The run folder has everything."):
            try:
                run.summary.update({key.replace(".", "/"): v for key, v in flatten(result).items()})
                if finished:
                    self._attach_files(rules)
            finally:
                run.finish(exit_code=0 if finished or result.get("error") == PRUNED else 1)

    def _attach_files(self, rules: list[str]) -> None:
        import wandb

        media: Data = {path.stem: wandb.Image(str(path)) for path in self._folder.glob("*.png")}
        if rules:
            media["rules"] = wandb.Table(columns=["rule"], data=[[rule] for rule in rules])
        if media:
            self._run.log(media)
        artifact = wandb.Artifact(f"policy-{self._run.id}", type="policy")
        for name in ("policy.json", "rules.txt", "config.yaml", "result.json"):
            if (path := self._folder / name).exists():
                artifact.add_file(str(path), policy="immutable", skip_cache=True)
        self._run.log_artifact(artifact)


def _setting_name(config: Data) -> str:
    """The same for every seed of one setting."""
    setting = {key: config[key] for key in config if key not in ("seed", "logger", "teacher")}
    digest = hashlib.sha256(json.dumps(setting, sort_keys=True).encode()).hexdigest()
    return f"{config['env']['name']}-{config['policy']['name']}-{digest[:6]}"
