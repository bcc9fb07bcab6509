"""Env steps in a CPU second of `sac` on HalfCheetah, beside SBX, which is SAC in JAX.

Both have the same networks and batches, one update of the critics for each step, and one of the
actor for every two. SBX is fastest when it takes many steps and then makes all their updates in one
compiled call, so it is also timed that way. The warm-up and compiling are not timed. The learners
take turns, and each one's figure is the median of its turns.
"""

import argparse
import os
import time

import gymnasium
import numpy as np

from tests.paper import parts_for

ENV, WARMUP, POLICY_DELAY = "HalfCheetah-v5", 256, 2
#: The steps of a turn, and those between SBX's calls at its fastest.
TURN, AT_ONCE = 512, 64


def ours(units: int, batch: int):
    layers = f"[{units},{units}]"
    keys = f"critic={layers} batch={batch} steps={TURN} warmup={WARMUP} updates=1 return_steps=1"
    keys += f" policy_delay={POLICY_DELAY}"
    chosen = f"env=gym env.id={ENV} policy=mlp policy.hidden={layers} optimizer=sac"
    chosen += " budget.env_steps=100000"
    optimizer = parts_for(*chosen.split(), *(f"optimizer.{key}" for key in keys.split())).optimizer
    optimizer.start()
    optimizer.stage_changed(100)
    return optimizer.step


def theirs(units: int, batch: int, at_once: int):
    from sbx import SAC

    model = SAC(
        "MlpPolicy",
        gymnasium.make(ENV),
        batch_size=batch,
        learning_starts=WARMUP,
        train_freq=at_once,
        gradient_steps=at_once,
        policy_delay=POLICY_DELAY,
        policy_kwargs={"net_arch": [units, units]},
        seed=0,
    )
    return lambda: model.learn(TURN, reset_num_timesteps=False)


def speed(take_turn) -> float:
    began = time.process_time()
    take_turn()
    return TURN / (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=64, help="in each of two layers")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    # On one core, JAX spends no CPU time on threads that wait for work.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    sizes = arguments.units, arguments.batch
    learners = {
        "qexp": ours(*sizes),
        "SBX, step by step": theirs(*sizes, 1),
        f"SBX, {AT_ONCE} steps at once": theirs(*sizes, AT_ONCE),
    }
    turns = [list(map(speed, learners.values())) for _ in range(1 + arguments.turns)]
    speeds = np.median(turns[1:], axis=0)
    print("| learner | steps a second | qexp's over that |\n|---|---|---|")
    for name, found in zip(learners, speeds, strict=True):
        print(f"| {name} | {found:,.0f} | {speeds[0] / found:.2f} |")


if __name__ == "__main__":
    main()
