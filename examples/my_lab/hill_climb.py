"""An optimizer: try a random change, and keep it unless the return falls."""

from dataclasses import dataclass
from typing import ClassVar

from qexp.extend import Optimizer


@dataclass(kw_only=True)
class HillClimb(Optimizer):
    step_size: float

    needs: ClassVar = {"policy": "a weight matrix"}

    def start(self):
        self.best = None

    def stage_changed(self, planned_iterations):
        self.best = self.bench.training_return()

    def step(self):
        policy, before = self.bench.policy, self.bench.policy.weights
        policy.weights = self.bench.rng.normal(before, self.step_size)
        score = self.bench.training_return()
        if score >= self.best:
            self.best = score
        else:
            policy.weights = before
        self.bench.cost.updates += 1

    def report(self):
        return {"train/mean": self.best}

    def state(self):
        return {"best": self.best}

    def restore(self, state):
        self.best = state["best"]
