"""Testing a stored policy again, under other conditions."""

import dataclasses
import time
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.component import validate
from qexp.core.cost import Cost, TrainingMeter
from qexp.core.errors import InputError
from qexp.core.seeds import Stream, generator
from qexp.envs.task import Task
from qexp.experiment.parts import build_part, check_fit, stage_tasks
from qexp.experiment.schema import RunConfig
from qexp.experiment.scoring import final_test
from qexp.policies.base import Policy
from qexp.runs.run import Run


def final_task(run: Run, trust: bool) -> Task:
    """The task that the run was tested on."""
    config = validate(RunConfig, run.config)
    curriculum = build_part("curriculum", config.curriculum, trust)
    return stage_tasks(curriculum, build_part("env", config.env, trust), trust)[-1]


def retest(policy: Policy, config: Data, folder: Path) -> Data:
    """`config` must be trusted. A paid backend keeps its ledger in `folder`."""
    settings, cost, started = validate(RunConfig, config), Cost(), time.perf_counter()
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
    scores = final_test(task, policy, settings.seed, settings.evaluation.episodes)
    cost.env_steps, cost.seconds = scores["test"]["steps"], time.perf_counter() - started
    names = {"env": task.name, "backend": backend.name, "seed": settings.seed}
    result: Data = names | scores | backend.facts() | {"cost": dataclasses.asdict(cost)}
    return result
