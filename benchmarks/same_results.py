"""Check that a change to the code leaves every seeded result as it was.

    python -m benchmarks.same_results record before.json    # before the change
    python -m benchmarks.same_results compare before.json   # after it

Words after the file's name select the settings whose names contain one of them. Floating point
differs between processors, so record and compare on one machine.
"""

import argparse
import contextlib
import hashlib
import io
import json
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import qexp

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"
COMMON = "logger=none evaluation.pictures=false evaluation.episodes=10 seed=3"
GO_ON = "optimizer.early_stop=false"
SMALL_CIRCUIT = "policy=vqc policy.qubits=3 policy.layers=2"
SMALL_PPO = "optimizer.envs=4 optimizer.steps=8 optimizer.iterations=3 env.max_steps=10"
SETTINGS = {
    "chc": "env=cartpole",
    "chc polishing": f"env=acrobot optimizer.iterations=30 optimizer.polish_every=5 {GO_ON}",
    "chc formulas": "env=pendulum optimizer.iterations=30 optimizer.population=16",
    "chc formulas real": "env=pendulum env.max_steps=20 twin=none budget.env_steps=15000",
    "chc critic": "env=pendulum env.max_steps=40 budget.env_steps=24000",
    "chc critic dropped": f"env.solved=999 env.max_steps=30 budget.env_steps=20000 {GO_ON}",
    "chc exact": "env=frozenlake8x8 optimizer.iterations=30",
    "chc masks": "env=taxi optimizer.iterations=10",
    "chc blind": "env=ghz env.qubits=4 optimizer.iterations=25 optimizer.population=8",
    "chc soft": "protocol=paper env.max_steps=50 optimizer.iterations=6",
    "chc learned": "encoding=learned optimizer.iterations=6",
    "chc stages": "env=grid_4x3 curriculum=penalties optimizer.fitness=sampled "
    "optimizer.iterations=9",
    "chc ramp": "env=mountaincar curriculum=ramp curriculum.start.attributes.force=0.004 "
    "curriculum.levels=4 optimizer.iterations=24 optimizer.population=8",
    "chc density": "env=mountaincar backend=density policy.max_rules=2 optimizer.iterations=3 "
    "optimizer.population=8 optimizer.episodes=8",
    "chc aer": "env=frozenlake backend=aer optimizer.iterations=3 optimizer.population=6",
    "chc classes": "env=csv env.path=table.csv optimizer.iterations=10",
    "chc regression": "env=csv env.path=costs.csv optimizer.iterations=10",
    "random": "optimizer=random optimizer.iterations=6",
    "cmaes": f"policy=mlp optimizer=cmaes optimizer.iterations=12 optimizer.patience=2 {GO_ON}",
    "cmaes eqc": "env=tsp env.cities=5 optimizer.iterations=4 evaluation.validation_episodes=5",
    "ppo vqc": "policy=vqc optimizer.iterations=12",
    "ppo continuous": "env=pendulum policy=mlp optimizer=ppo budget.env_steps=20000",
    "ppo gym": "env=gym env.id=Acrobot-v1 env.max_steps=50 policy=mlp budget.env_steps=8000",
    "ppo circuit critic": f"{SMALL_CIRCUIT} {SMALL_PPO} optimizer.critic=vqc",
    "ppo own circuit": f"env=mountaincar policy=vqc policy.circuit=circuit.qasm optimizer=ppo "
    f"{SMALL_PPO}",
    "ppo density": f"{SMALL_CIRCUIT} {SMALL_PPO} backend=density backend.t1=5e-5",
    "ppo shots": f"{SMALL_CIRCUIT} {SMALL_PPO} backend=aer_shots policy.gradient=spsa "
    "optimizer.epochs=1 optimizer.validation_episodes=1 evaluation.validation_episodes=1",
    "reinforce": "policy=mlp optimizer=reinforce optimizer.iterations=12",
    "reinforce jerbi": "policy=vqc protocol=jerbi optimizer.iterations=6",
    "ddqn": "policy=dqn budget.env_steps=3000",
    "ddqn machine": "env=large_action env.state_bits=3 env.action_bits=4 policy=rbm "
    "optimizer=ddqn optimizer.iterations=60",
    "sac": "env=pendulum policy=mlp optimizer=sac budget.env_steps=1500",
    "sac vqc": f"env=pendulum {SMALL_CIRCUIT} optimizer=sac budget.env_steps=800",
    "twin chc": "twin=learned twin.rounds=5 twin.steps=200000 budget.env_steps=1000",
    "twin ppo": "env=pendulum env.max_steps=30 policy=mlp optimizer=ppo twin=learned "
    "twin.rounds=3 twin.steps=20000 budget.env_steps=900",
    "twin counts": "env=blackjack policy=table twin=learned twin.steps=200 budget.env_steps=500",
    "td rbm": "env=grid_5x4 env.p=0.8 curriculum=stochastic policy=rbm optimizer.iterations=100",
    "td qbm": "env=grid_4x3 policy=qbm optimizer.iterations=30",
    "td table": "env=blackjack policy=table optimizer.iterations=300",
    "td grover": "env=grid_4x3 policy=grover curriculum=adaptive optimizer.iterations=100",
    "td grover shots": "env=grid_4x3 policy=grover backend=aer_shots optimizer.iterations=20",
    "td walkers": "env=grid_4x3 env.agents=2 policy=independent optimizer.iterations=100",
    "episodic": "env=maze env.depth=6 policy=amplified",
    "distill tree": "env=frozenlake policy=tree optimizer.teacher=table optimizer.samples=200",
    "distill formulas": "env=pendulum env.max_steps=20 optimizer=distill optimizer.teacher=mlp "
    "teacher.optimizer.iterations=2 optimizer.samples=200 optimizer.iterations=3",
}


def digest(data):
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:12]


def outcome(run):
    """All that a seed decides: the policy, the costs, the scores and the learning curve."""
    result = run.result
    return {
        "policy": digest(json.loads((run.path / "policy.json").read_text())["parameters"]),
        "cost": result["cost"] | {"seconds": 0},
        "test": digest(result["test"]),
        "validation": result["validation"],
        "iterations": result["iterations"],
        "stopped_by": result["stopped_by"],
        "metrics": digest([row | {"seconds": 0} for row in run.metrics]),
    }


def trained(overrides):
    return qexp.run([*COMMON.split(), *overrides.split(), "hydra.run.dir=run"])


def resumed(fixture):
    return qexp.load(shutil.copytree(fixture, "run")).resume()


def outcomes(words):
    """Train each setting, and finish each run that an earlier release left half done."""
    jobs = {name: (trained, overrides) for name, overrides in SETTINGS.items()}
    for fixture in sorted(FIXTURES.glob("*/stopped/*")):
        jobs[f"resumed {fixture.parts[-3]} {fixture.name}"] = resumed, fixture
    for name, (work, argument) in jobs.items():
        if words and not any(word in name for word in words):
            continue
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            for file in [*FIXTURES.glob("*.csv"), *FIXTURES.glob("*.qasm")]:
                shutil.copy(file, ".")
            with (
                warnings.catch_warnings(action="ignore"),
                contextlib.redirect_stderr(io.StringIO()),
            ):
                found = outcome(work(argument))
        yield name, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("file", type=Path)
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    if arguments.action == "record":
        arguments.file.write_text(json.dumps(dict(outcomes(arguments.words)), indent=1))
        return 0
    before, same, changed = json.loads(arguments.file.read_text()), 0, 0
    for name, now in outcomes(arguments.words):
        if now == before[name]:
            same += 1
            continue
        changed += 1
        for key, value in now.items():
            if value != before[name][key]:
                print(f"{name}: {key} was {before[name][key]}, and is {value}", flush=True)
    print(f"{same} settings are the same, and {changed} changed.")
    return 1 if changed else 0


if __name__ == "__main__":
    sys.exit(main())
