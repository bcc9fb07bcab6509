"""Testing a stored policy again, under other conditions."""

import dataclasses
import time
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.component import validate
from qexp.core.cost import Cost, TrainingMeter
from qexp.core.errors import InputError
from qexp.core.notices import gathered, gathering
from qexp.core.seeds import Stream, generator
from qexp.envs.conduct import name_changes
from qexp.envs.recipe import global_generators_kept
from qexp.envs.task import Task
from qexp.experiment.parts import build_part, check_fit, stage_tasks
from qexp.experiment.schema import RunConfig
from qexp.experiment.scoring import final_test
from qexp.runs.run import Run


def final_task(stored: Data, trust: bool) -> Task:
    """The task that the run was tested on."""
    config = validate(RunConfig, stored)
    curriculum = build_part("curriculum", config.curriculum, trust)
    return stage_tasks(curriculum, build_part("env", config.env, trust), trust)[-1]


@gathering()
@global_generators_kept()
def retest(run: Run, config: Data, folder: Path) -> Data:
    """`config` must be trusted. A paid backend keeps its ledger in `folder`."""
    settings, cost, started = validate(RunConfig, config), Cost(), time.perf_counter()
    policy = run.policy
    task, backend = (build_part(group, config[group], trust=True) for group in ("env", "backend"))
    check_fit({"policy": policy, "backend": backend})
    if difference := policy.space.difference(task.declared_space):
        raise InputError(
            f"env={task.name} has {difference} than the policy was trained on. "
            "Change only its dynamics, as with env.p, env.kwargs or env.attributes."
        )
    task.join(policy.space, TrainingMeter())
    backend.setup(generator(settings.seed, Stream.BACKEND, draw=1), cost, folder)
    policy.attach(backend)
    if backend.settings() | {"budget": 0} != run.config["backend"] | {"budget": 0}:
        policy.remeasure()
    if task.id == run.config["env"]["id"]:
        name_changes(run.result.get("env_digests", {}), task.source_digests)
    scores = final_test(task, policy, settings.seed, settings.evaluation.episodes)
    cost.env_steps, cost.seconds = scores["test"]["steps"], time.perf_counter() - started
    names = {"env": task.name, "backend": backend.name, "seed": settings.seed}
    result: Data = (
        names
        | scores
        | backend.facts()
        | {"cost": dataclasses.asdict(cost), "warnings": gathered()}
    )
    return result
