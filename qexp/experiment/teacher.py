"""The policy that an optimizer imitates: a stored run, or one that is trained on the spot."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.documents import read_document
from qexp.core.errors import InputError
from qexp.experiment.parts import Parts
from qexp.policies.base import Policy
from qexp.runs.folder import RunFolder, access_of, score_of
from qexp.runs.stored import StoredRun

#: The part of a run's budget that a teacher trained on the spot may use.
BUDGET_SHARE = 0.75
#: Where every step is a real one, a budget must cover the teacher's test so many times, and its
#: curve gets this part of the student's share.
TESTS_IN_BUDGET, CURVE_PART = 40, 0.25


def own_classes(folder: Path) -> dict[str, str]:
    """The classes of a stored policy and its encoding that are not qexp's, by their groups."""
    if not (file := RunFolder(folder.expanduser()).policy).is_file():
        return {}
    stored = read_document(file)
    parts = (group for group in ("policy", "encoding") if isinstance(stored.get(group), dict))
    targets = {group: str(stored[group].get("_target_")) for group in parts}
    return {group: name for group, name in targets.items() if not name.startswith("qexp.")}


def stored_teacher_digest(parts: Parts) -> str | None:
    """None unless the teacher is a run that was trained before."""
    if parts.settings.teacher is not None or not hasattr(parts.optimizer, "teacher"):
        return None
    folder = RunFolder(Path(parts.optimizer.teacher).expanduser())
    files = (path.read_bytes() for path in (folder.policy, folder.rules) if path.is_file())
    return hashlib.sha256(b"".join(files)).hexdigest()


class Teacher:
    """`check` gives a config as it would be stored, and `train` takes one to its finished run."""

    def __init__(
        self,
        parts: Parts,
        check: Callable[[Data, Path], Data],
        train: Callable[[Data, Path], StoredRun],
    ) -> None:
        self._parts, self._train, self._folder = parts, train, RunFolder(parts.folder).teacher
        settings, optimizer = parts.settings, parts.optimizer
        if settings.teacher is not None:
            settings.teacher = check(settings.teacher | {"budget": self._budget()}, self._folder)
        elif hasattr(optimizer, "teacher"):
            # Absolute, so that the run can be resumed from anywhere.
            self._folder = Path(optimizer.teacher).expanduser().absolute()
            optimizer.teacher = str(self._folder)
            if difference := self._stored().policy.space.difference(parts.task.declared_space):
                raise InputError(
                    f"env={parts.task.name} has {difference} than the teacher in {self._folder}. "
                    "Choose the env that it was trained on."
                )

    def _stored(self) -> StoredRun:
        return StoredRun(self._folder, self._parts.trust and bool(own_classes(self._folder)))

    def _budget(self) -> Data:
        whole, own = self._parts.settings.budget, (self._parts.settings.teacher or {}).get("budget")
        budget = dict(own or {})
        if whole.env_steps:
            share = max(1, int(BUDGET_SHARE * whole.env_steps))
            budget["env_steps"] = min(budget.get("env_steps") or share, share)
        if whole.seconds:
            seconds = BUDGET_SHARE * whole.seconds
            budget["seconds"] = min(budget.get("seconds") or seconds, seconds)
        return budget

    def _frugal(self, config: Data) -> Data:
        """In the real env, its curve and its test count against its student's `curve_share`."""
        bench, evaluation = self._parts.bench, config["evaluation"]
        if bench.final_task.simulation.path != "gymnasium":
            return config
        wanted = min(evaluation["episodes"], evaluation["validation_episodes"])
        episodes = max(1, bench.affordable(wanted, TESTS_IN_BUDGET))
        share = CURVE_PART * bench.meter.aside_share
        return config | {"evaluation": evaluation | {"episodes": episodes, "curve_share": share}}

    def __call__(self) -> Policy:
        config, meter = self._parts.settings.teacher, self._parts.meter
        run = self._stored() if config is None else self._train(self._frugal(config), self._folder)
        for kind in access_of(run.result):
            meter.note_access(kind)
        if config is not None and "teacher" not in meter.included:
            cost = run.result["cost"]
            meter.included.append("teacher")
            meter.take(cost["env_steps"], run.result.get("simulation", {}).get("path", "gymnasium"))
            meter.cost.curve_steps += cost.get("curve_steps", 0) + run.result["test"]["steps"]
            if meter.budget.seconds:
                # The teacher's set-up and test must not use up the student's share.
                share = (1 - BUDGET_SHARE) * meter.budget.seconds
                meter.deadline = max(meter.deadline, time.time() + share)
        return run.policy

    def facts(self) -> Data:
        folder = RunFolder(self._folder)
        if not hasattr(self._parts.optimizer, "teacher") or not folder.finished:
            return {}
        result, counted = folder.read_result(), "teacher" in self._parts.meter.included
        steps = {"env_steps": result["cost"]["env_steps"], "counted": counted}
        if digest := stored_teacher_digest(self._parts):
            steps["sha256"] = digest
        return {"teacher": {"score": score_of(result["test"]), **steps}}
