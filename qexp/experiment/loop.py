"""The training loop: stages, metrics and checkpoints around an optimizer's steps."""

import dataclasses
import math
import time
from collections.abc import Callable

from qexp.core.arrays import Data
from qexp.core.documents import damaged
from qexp.core.errors import InputError, QexpError, describe
from qexp.core.processes import StopRequest
from qexp.experiment.parts import Parts
from qexp.experiment.scoring import Validator
from qexp.runs.checkpoint import START_AGAIN, read_checkpoint, write_checkpoint
from qexp.runs.folder import RunFolder
from qexp.runs.policy_file import write_policy

#: Called with each row of metrics and the planned number of iterations.
Watcher = Callable[[Data, int], None]


class Loop:
    def __init__(self, parts: Parts, folder: RunFolder, watcher: Watcher) -> None:
        self.parts, self.folder, self.watcher = parts, folder, watcher
        self.optimizer, self.total = parts.optimizer, parts.optimizer.iterations
        self.iteration = self.stage = 0
        self.rows: list[Data] = []
        self._progress: list[float] = []
        self._started = False
        self._stage_starts = [int(stage.at * self.total) for stage in parts.curriculum.stages]
        evaluation = parts.settings.evaluation
        self._log_every = max(1, self.total // evaluation.points)
        self._validator = Validator(parts.task, parts.settings.seed, evaluation.validation_episodes)
        self._generators = parts.bench.rng, parts.backend.rng
        self._clock = self._saved_at = time.perf_counter()

    @property
    def _in_last_stage(self) -> bool:
        return self.stage == len(self.parts.tasks) - 1

    def run(self, stop: StopRequest) -> None:
        if not self._started:
            self.save()
            self.optimizer.start()
            self._enter_stage(0)
            self._started = True
            self._log()
        while self.iteration < self.total and not (self._in_last_stage and self.optimizer.done):
            overdue = time.perf_counter() - self._saved_at >= self.parts.settings.checkpoint_seconds
            if overdue or stop.received:
                self.save()
            if stop.received:
                raise stop.error()
            while self._stage_is_over():
                self._enter_stage(self.stage + 1)
            self.optimizer.step()
            self.iteration += 1
            # Early iterations are logged more densely, since many runs end among them.
            early = self.iteration < 8 * self._log_every
            dense = early and self.iteration % (1 << max(0, self.iteration.bit_length() - 4)) == 0
            if dense or self.iteration % self._log_every == 0:
                self._log()
        if self.rows[-1]["iteration"] != self.iteration:
            self._log()
        self.save()

    def _stage_is_over(self) -> bool:
        if self._in_last_stage:
            return False
        if self.iteration >= self._stage_starts[self.stage + 1]:
            return True
        just_logged = self.iteration % self._log_every == 0
        return just_logged and self.parts.curriculum.levelled_off(self._progress)

    def _enter_stage(self, stage: int) -> None:
        self.stage, self._progress = stage, []
        self.parts.bench.task = self.parts.tasks[stage]
        end = [*self._stage_starts, self.total][stage + 1]
        self.optimizer.stage_changed(max(1, end - self.iteration))

    def count_seconds(self) -> None:
        now = time.perf_counter()
        self.parts.cost.seconds += now - self._clock
        self._clock = now

    def _log(self) -> None:
        parts = self.parts
        metrics = self.optimizer.report()
        if "train/mean" not in (metrics or {}):
            raise InputError(
                f"The report method of optimizer={self.optimizer.name} must return a dict of "
                'numbers that has the key "train/mean".'
            )
        own_validation = "validation/mean" in metrics and self._in_last_stage
        if parts.task.model is not None or not own_validation:
            metrics |= self._validator(parts.policy)
        if lost := [name for name, value in metrics.items() if not math.isfinite(value)]:
            raise QexpError(
                f"Training diverged: {lost[0]} is {metrics[lost[0]]}. Lower the learning rate."
            )
        self.count_seconds()
        row = {
            "iteration": self.iteration,
            "env_steps": parts.cost.env_steps,
            "updates": parts.cost.updates,
            "seconds": round(parts.cost.seconds, 4),
            "stage": self.stage,
            "size": parts.policy.size,
            **metrics,
        }
        if self.iteration % self._log_every == 0:
            self._progress.append(metrics.get("train/progress", metrics["train/mean"]))
        self.rows.append(row)
        self.folder.append_metrics(row)
        parts.logger.log(row)
        self.watcher(row, self.total)

    def save(self) -> None:
        self.count_seconds()
        state = {
            "iteration": self.iteration,
            "stage": self.stage,
            "rows": self.rows,
            "progress": self._progress,
            "cost": dataclasses.asdict(self.parts.cost),
            "generators": [generator.bit_generator.state for generator in self._generators],
            "policy": self.parts.policy.parameters(),
            "optimizer": self.optimizer.state() if self._started else None,
        }
        write_checkpoint(self.folder.checkpoint, state)
        if self._started:
            write_policy(self.folder.policy, self.parts.policy)
        self._saved_at = time.perf_counter()

    def restore(self) -> None:
        """Go back to the checkpoint, if there is one. Rows logged after it are logged again."""
        if self.folder.checkpoint.exists():
            state = read_checkpoint(self.folder.checkpoint)
            try:
                self._take(state)
            except (LookupError, TypeError, ValueError) as error:
                cause = f"it does not fit config.yaml: {describe(error)}"
                raise damaged(self.folder.checkpoint, cause, START_AGAIN) from None
        self.folder.write_metrics(self.rows)

    def _take(self, state: Data) -> None:
        self.iteration, self.stage = state["iteration"], state["stage"]
        self.rows, self._progress = state["rows"], state["progress"]
        self.parts.bench.task = self.parts.tasks[self.stage]
        self.parts.policy.load(state["policy"])
        self._started = state["optimizer"] is not None
        if self._started:
            self.optimizer.restore(state["optimizer"])
        vars(self.parts.cost).update(state["cost"])
        for generator, saved in zip(self._generators, state["generators"], strict=True):
            generator.bit_generator.state = saved
