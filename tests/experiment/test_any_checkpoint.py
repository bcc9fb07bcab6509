"""A run that is resumed from any of its checkpoints equals the unbroken one."""

import shutil
import zlib
from pathlib import Path

import pytest

import qexp
from qexp.cli.main import execute
from qexp.experiment.recording import Recording
from tests.conftest import QUICK

GO_ON = "optimizer.early_stop=false optimizer.validation_episodes=4"
SEARCH = f"{GO_ON} optimizer.population=8 optimizer.episodes=8"
PLAYED = f"{SEARCH} optimizer.fitness=sampled"
#: Each method, its iterations, and a budget of steps.
METHODS = {
    "chc": (f"env=mountaincar {PLAYED}", 12, 40_000),
    "chc, polishing": (f"env=acrobot {PLAYED} optimizer.polish_every=2", 14, 150_000),
    "chc, formulas": (
        f"env=pendulum env.max_steps=10 twin=none optimizer.polish=16 {SEARCH}",
        20,
        9000,
    ),
    "chc, levels": (f"env=pendulum env.max_steps=40 env.action_levels=3 {SEARCH}", 3, 20_000),
    "chc, critic": (f"env=pendulum env.max_steps=40 {SEARCH}", 3, 20_000),
    "chc, teacher": (
        "env=pendulum env.max_steps=10 twin=none optimizer.teacher=mlp teacher.optimizer=ppo "
        f"teacher.optimizer.iterations=2 {SEARCH}",
        3,
        6000,
    ),
    "chc, exact": ("env=frozenlake optimizer.early_stop=false optimizer.population=8", 8, 100),
    "chc, paper": (f"protocol=paper env.max_steps=20 {SEARCH}", 4, 600),
    "chc, stages": (
        f"env=grid_4x3 curriculum=penalties optimizer.fitness=sampled {SEARCH}",
        9,
        5000,
    ),
    "chc, critic dropped": (f"env.solved=999 {SEARCH} env.max_steps=30", 2, 20_000),
    "chc, blind": (f"env=ghz env.qubits=4 {SEARCH}", 18, 60_000),
    "eqc": (f"env=tsp env.cities=5 {SEARCH} evaluation.validation_episodes=3", 6, 3000),
    "amplified": ("env=maze env.depth=6 policy=amplified", 25, 500),
    "ramp": (
        f"env=mountaincar {PLAYED} curriculum=ramp curriculum.start.attributes.force=0.004 "
        "curriculum.levels=4",
        24,
        300_000,
    ),
    "random": (f"optimizer=random {SEARCH}", 6, 3000),
    "cmaes": (
        f"policy=mlp optimizer=cmaes {SEARCH} optimizer.validate_every=2 optimizer.patience=2",
        8,
        20_000,
    ),
    "ppo": (f"policy=vqc policy.layers=1 {GO_ON} optimizer.validate_every=2", 4, 900),
    "ppo, shots": (
        f"env=grid_4x3 env.max_steps=4 policy=vqc policy.qubits=2 policy.layers=1 {GO_ON} "
        "backend=aer_shots policy.gradient=spsa optimizer.envs=2 optimizer.steps=4 "
        "optimizer.epochs=1 optimizer.minibatches=1 evaluation.validation_episodes=1",
        3,
        30,
    ),
    "ppo, density": (
        f"policy=vqc policy.layers=1 {GO_ON} backend=density backend.mitigation=readout "
        "optimizer.validate_every=2 optimizer.envs=4",
        4,
        900,
    ),
    "chc, density": (f"env=mountaincar {PLAYED} backend=density policy.max_rules=2", 4, 30_000),
    "reinforce": (f"policy=mlp optimizer=reinforce {GO_ON} optimizer.validate_every=2", 6, 500),
    "ddqn": (f"policy=dqn {GO_ON} optimizer.warmup=20 optimizer.validate_every=3", 10, 300),
    "ddqn, machine": (f"env=pendulum policy=rbm env.max_steps=20 {GO_ON} optimizer=ddqn", 14, 200),
    "sac": (
        "env=pendulum env.max_steps=13 policy=mlp optimizer=sac optimizer.steps=9 "
        f"optimizer.updates=1 optimizer.batch=8 optimizer.replay=40 {GO_ON}",
        8,
        90,
    ),
    "twin, networks": (
        f"env.max_steps=30 twin=learned twin.rounds=2 twin.units=8 twin.steps=20000 {SEARCH}",
        6,
        200,
    ),
    "twin, counts": ("env=blackjack policy=table twin=learned twin.rounds=3 twin.steps=20", 40, 60),
    "td, pairs": ("env=grid_5x4 env.p=0.8 curriculum=stochastic policy=rbm", 60, 60),
    "td, episodes": ("env=blackjack policy=table", 60, 60),
    "td, grover": ("env=grid_4x3 policy=grover backend=aer_shots", 30, 30),
    "distill, tree": (
        "env=frozenlake policy=tree optimizer.teacher=table optimizer.samples=200",
        3,
        700,
    ),
    "distill, formulas": (
        "env=pendulum env.max_steps=20 optimizer=distill optimizer.teacher=mlp "
        "teacher.optimizer.iterations=2 optimizer.samples=200",
        2,
        4000,
    ),
    "distill, rules": (
        "env=frozenlake optimizer=distill optimizer.teacher=table optimizer.samples=60",
        2,
        400,
    ),
}


def outcome(run):
    untimed = [{**row, "seconds": 0} for row in run.metrics]
    policy, result = (run.path / "policy.json").read_text(), run.result
    return policy, {**result["cost"], "seconds": 0}, result["test"], result["stopped_by"], untimed


def run_and_keep_checkpoints(line, folder):
    """Each copy is the folder as a kill just after that checkpoint would leave it."""
    copies, save = [], Recording.save

    def save_and_copy(recording):
        save(recording)
        if recording.folder.path == folder / "whole":
            copies.append(shutil.copytree(folder / "whole", folder / str(len(copies))))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Recording, "save", save_and_copy)
        own = "checkpoint_seconds=0", "evaluation.points=3", f"hydra.run.dir={folder / 'whole'}"
        return qexp.run([*QUICK, *own, *line.split(), "evaluation.episodes=2"]), copies


@pytest.mark.parametrize("budgeted", [False, True], ids=["iterations", "budget"])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow_after_first
def test_a_resumed_run_has_the_same_policy_cost_and_curve(method, budgeted):
    line, iterations, steps = METHODS[method]
    # Exact fitness takes no steps, so only iterations end it.
    limits = [f"optimizer.iterations={iterations}"] * (not budgeted or "exact" in method)
    limits += [f"budget.env_steps={steps}"] * budgeted
    # Each case has a seed and a place of its own, which are the same every time.
    seed, place = divmod(zlib.crc32(f"{method} {budgeted}".encode()) % 10**6, 1000)
    whole, copies = run_and_keep_checkpoints(f"{line} seed={seed} {' '.join(limits)}", Path.cwd())
    copy = copies[place % len(copies) if budgeted else len(copies) // 2]
    assert execute(["resume", str(copy)]) == 0
    assert outcome(qexp.load(copy)) == outcome(whole), f"checkpoint {copy.name}"


def test_a_run_resumes_exactly_from_before_its_first_iteration():
    line = f"{METHODS['reinforce'][0]} budget.env_steps=200000 optimizer.iterations=3"
    whole, copies = run_and_keep_checkpoints(line, Path.cwd())
    assert whole.metrics[0]["env_steps"] > 0
    for copy in copies[:2]:
        assert execute(["resume", str(copy)]) == 0
        assert outcome(qexp.load(copy)) == outcome(whole)
