"""Testing a stored policy again, under other conditions."""

import dataclasses
import time
from pathlib import Path

from qexp.backends.devices.paid import BUDGET_KEYS
from qexp.core.arrays import Data
from qexp.core.component import validate
from qexp.core.cost import Cost, TrainingMeter
from qexp.core.errors import InputError
from qexp.core.notices import gathered, gathering
from qexp.core.seeds import Stream, generator
from qexp.envs.playing.env_factory import global_generators_kept
from qexp.envs.playing.versions import VALUE, name_changes
from qexp.envs.task import Task
from qexp.experiment.datasets.history import prepare_explanation, prepare_test
from qexp.experiment.parts import build_part, check_fit, stage_tasks
from qexp.experiment.schema import RunConfig, comparable
from qexp.experiment.scoring import score_policy
from qexp.policies.protocols import KeepsSamples, Resizable
from qexp.runs.migrations.datasets import ran_on_dataset
from qexp.runs.stored import StoredRun


def final_task(stored: Data, trust: bool) -> Task:
    """Build the task that a run was tested on, from its stored config."""
    config = validate(RunConfig, stored)
    curriculum = build_part("curriculum", config.curriculum, trust)
    return stage_tasks(curriculum, build_part("env", config.env, trust), trust)[-1]


def explained_task(run: StoredRun, trust: bool) -> Task:
    """Build the task that a run was tested on, in the terms of its policy."""
    task = final_task(run.config, trust)
    prepare_explanation(task, run)
    return task


def rejoined(run: StoredRun, config: Data, folder: Path) -> Task:
    """Put a stored policy on the backend of another config.

    Args:
        run: The run, whose `policy` gets the backend.
        config: The trusted config of the test.
        folder: Where a paid backend keeps its ledger.

    Returns:
        The task of the test.

    Raises:
        InputError: The policy does not fit that env or that backend.
    """
    settings, cost, policy = validate(RunConfig, config), Cost(), run.policy
    task: Task = build_part("env", config["env"], trust=True)
    backend = build_part("backend", config["backend"], trust=True)
    check_fit({"policy": policy, "backend": backend})
    difference = not prepare_test(task, run) and policy.space.difference(task.declared_space)
    if difference and not (isinstance(policy, Resizable) and policy.move_to(task.declared_space)):
        raise InputError(
            f"env={task.name} has {difference} than the policy was trained on. "
            "Change only its dynamics, as with env.p, env.kwargs or env.attributes."
        )
    task.join(policy.space, TrainingMeter())
    backend.setup(generator(settings.seed, Stream.BACKEND, draw=1), cost, folder)
    policy.attach(backend)
    free = {key.removeprefix("backend."): 0 for key in BUDGET_KEYS}
    now, then = ({"backend": each | free} for each in (backend.settings(), run.config["backend"]))
    if isinstance(policy, KeepsSamples) and comparable(now) != comparable(then):
        policy.remeasure()
    return task


@gathering()
@global_generators_kept()
def retest(run: StoredRun, config: Data, folder: Path) -> Data:
    """Test a run's policy, and return the result. The arguments are those of `rejoined`."""
    settings, started = validate(RunConfig, config), time.perf_counter()
    task, policy = rejoined(run, config, folder), run.policy
    backend, cost = policy.backend, policy.backend.cost
    if task.id == run.config["env"]["id"] and not ran_on_dataset(run.config):
        stored = run.record.env_digests
        trained_on = final_task(run.config, trust=True)
        if comparable({"env": task.settings()}) != comparable({"env": trained_on.settings()}):
            # The test's own keys have changed what the env holds.
            stored = {name: digest for name, digest in stored.items() if not name.startswith(VALUE)}
        name_changes(stored, task.source_digests)
    scores = score_policy(task, policy, settings.seed, settings.evaluation.episodes)
    cost.env_steps, cost.seconds = scores.test.steps, time.perf_counter() - started
    names = {"env": task.name, "backend": backend.name, "seed": settings.seed}
    spent = {"cost": dataclasses.asdict(cost), "warnings": gathered()}
    return {**names, **scores.as_data(), **backend.facts(), **spent}


def join_log(config: Data, folder: Path, trust: bool, summary: Data, files: list[Path]) -> None:
    """Add a summary and files to a run's log. A user's logger is loaded only with `trust`."""
    if trust or str(config["logger"].get("_target_")).startswith("qexp."):
        logger = build_part("logger", config["logger"], trust)
        logger.amend(config, folder, summary, files)
        logger.restate(StoredRun(folder, trust))
