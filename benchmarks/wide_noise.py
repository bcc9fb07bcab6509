"""A circuit of 100 qubits, trained under a device's noise, with the price of its real test."""

import argparse
import math
import tempfile
import time

import gymnasium
import numpy as np

import qexp
from qexp.cli.main import execute


class Vote(gymnasium.Env):
    """Says on which side a sum of 100 sensors lies, of which an unknown half are wired in reverse.

    Every sensor counts equally, so each one that a policy ignores costs it reward. An episode has
    ten independent rounds, and its return is the share of right answers.
    """

    SENSORS, ROUNDS = 100, 10
    observation_space = gymnasium.spaces.Box(-1, 1, (SENSORS,), np.float32)
    action_space = gymnasium.spaces.Discrete(2)
    signs = np.random.default_rng(0).permutation([1, -1] * (SENSORS // 2))

    def _observe(self):
        self.sensors = self.np_random.uniform(-1, 1, self.SENSORS).astype(np.float32)
        return self.sensors

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.round = 0
        return self._observe(), {}

    def step(self, action):
        is_right = action == (self.signs @ self.sensors > 0)
        self.round += 1
        return self._observe(), is_right / self.ROUNDS, self.round == self.ROUNDS, False, {}


def best_with(sensors: int) -> float:
    """The best return of a policy that reads so many sensors, with sums taken to be normal."""
    return 1 - math.acos(math.sqrt(sensors / Vote.SENSORS)) / math.pi


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", nargs="+", default=["fake_fez", "fake_sherbrooke"])
    parser.add_argument("overrides", nargs="*", help="for each run")
    arguments = parser.parse_args()
    gymnasium.register("Vote-v0", "benchmarks.wide_noise:Vote", max_episode_steps=Vote.ROUNDS)
    circuit = "policy=vqc policy.qubits=100 policy.layers=2 policy.entangler=cz_line"
    training = "logger=none optimizer.discount=0 budget.env_steps=100000"
    for device in arguments.devices:
        with tempfile.TemporaryDirectory() as folder:
            noise = f"backend.device={device} backend.shots=1024"
            words = f"env=gym env.id=Vote-v0 backend=density {noise} {circuit} {training}"
            began, used = time.perf_counter(), time.process_time()
            run = qexp.run([*words.split(), *arguments.overrides, f"hydra.run.dir={folder}"])
            seconds, cpu = time.perf_counter() - began, time.process_time() - used
            mean, (low, high) = run.result["test"]["mean"], run.result["test"]["ci95"]
            print(
                f"{device}: {mean:.3f} ({low:.3f} to {high:.3f}) in {seconds:.0f} s, "
                f"{cpu:.0f} CPU s. Random play scores 0.5, and the best policy 1. With 50 sensors "
                f"it would score {best_with(50):.2f}, and with 90 {best_with(90):.2f}.",
                flush=True,
            )
            assert execute(["estimate", folder, "backend=ibm", *noise.split()]) == 0


if __name__ == "__main__":
    main()
