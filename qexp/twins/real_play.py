"""Real episodes, all of whose steps are kept as evidence."""

from collections.abc import Callable

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.seeds import Stream, draw_seeds
from qexp.envs.playing.agreement import random_actions
from qexp.envs.playing.batch import ONLY_SLOT
from qexp.evaluation.actors import Actor, FunctionActor
from qexp.experience.collector import one_by_one
from qexp.experience.transitions import Transitions, joined
from qexp.optimizers.base import Bench
from qexp.policies.base import Policy
from qexp.twins import counts
from qexp.twins.evidence import Evidence

#: Resets that take no step, and show where episodes begin.
STARTS = 256
#: Random play holds its actions for about one of these numbers of steps.
HOLDS = (1, 4, 16)
#: The share of an exploring policy's steps that are random.
STRAYING = 0.15
#: An explorer of a table plans anew after its steps have grown by this share.
REPLAN = 0.05


class RealPlay:
    """Plays the current task, one whole episode at a time."""

    def __init__(self, bench: Bench, begun: int = 0) -> None:
        self._bench, self._task = bench, bench.task
        self._collector = one_by_one(bench.task, bench.meter, bench.seed)
        self._collector.begun = begun
        self._episodes: list[Transitions] = []
        self._starts: list[Array | None] = [None, None]
        #: How many were played, and how many an episode of the latest policy takes.
        self.steps = self.episode_length = 0

    @property
    def begun(self) -> int:
        return self._collector.begun

    def look_at_starts(self) -> None:
        batch = self._task.copies(self._bench.meter, width=1)
        seeds = draw_seeds(self._bench.rng, Stream.TRAIN, STARTS)[:, None]
        seen = [(batch.reset(seed, ONLY_SLOT), batch.masks(ONLY_SLOT)) for seed in seeds]
        features, masks = zip(*seen, strict=True)
        always = all(mask is not None for mask in masks)
        self._starts = [np.concatenate(features), np.concatenate(masks) if always else None]

    def evidence(self) -> Evidence:
        self._episodes = [steps := joined(self._episodes)]
        features, masks = self._starts
        assert features is not None
        return Evidence(self._task.space, steps, features, masks, self._task.step_limit)

    def _play(self, actor: Callable[[], Actor], steps: float, least: int = 1) -> list[float]:
        """Whole episodes, each with a new actor, for about `steps`. Gives their returns."""
        returns, first = list[float](), self.steps
        while self._bench.meter.left and (
            len(returns) < least or (self.steps - first) * (1 + 0.5 / max(1, len(returns))) < steps
        ):
            self._collector.begin(anew=bool(self._collector.under_way[0]))
            if (played := self._collector.collect(actor(), None)) is None:
                break
            self._episodes.append(played)
            self.steps += len(played.rewards)
            if played.terminated[-1] or played.truncated[-1]:
                returns.append(float(played.rewards.sum()))
        return returns

    def returns_of(self, policy: Policy, steps: float) -> list[float]:
        before, returns = self.steps, self._play(lambda: self._following(policy), steps)
        self.episode_length = (self.steps - before) // max(1, len(returns))
        return returns

    def at_random(self, steps: float) -> list[float]:
        return self._play(lambda: self._straying(None, HOLDS[self.begun % len(HOLDS)]), steps)

    def explore(self, policy: Policy, steps: float) -> None:
        if not counts.suits(self._task.space):
            self._play(lambda: self._straying(policy, HOLDS[self.begun % 2]), steps, least=0)
            return
        end = self.steps + steps
        while self.steps < end and self._bench.meter.left:
            act = counts.Counts(self.evidence()).explorer(self._bench.rng)
            self._play(lambda: FunctionActor(act), min(end - self.steps, REPLAN * self.steps))  # noqa: B023

    def _following(self, policy: Policy) -> Actor:
        return policy.actor(on_backend=policy.backend.noisy)

    def _straying(self, policy: Policy | None, hold: int) -> Actor:
        """Random actions, each held for about `hold` steps. With a policy they are rare."""
        rng, space = self._bench.rng, self._task.space
        follow, left = policy and self._following(policy), 0
        held: Array = np.empty(0)

        def act(features: Array, masks: Array | None) -> Array:
            nonlocal held, left
            if not left or (masks is not None and not masks[0, held[0]]):
                if follow and rng.random() > STRAYING / hold:
                    return follow.act(features, masks, ONLY_SLOT)
                left = int(rng.geometric(1 / hold))
                if masks is not None:
                    held = rng.choice(np.flatnonzero(masks), 1)
                elif space.actions:
                    held = rng.integers(len(space.actions), size=1)
                else:
                    held = random_actions(space, rng, 1)
            left -= 1
            return held

        return FunctionActor(act)

    def state(self) -> Data:
        steps = joined(self._episodes)._asdict() if self._episodes else None
        counts = {"begun": self.begun, "episode_length": self.episode_length}
        return {"steps": steps, "starts": self._starts} | counts

    def restore(self, state: Data) -> None:
        self._episodes = [Transitions(**state["steps"])] if state["steps"] else []
        self._starts, self._collector.begun = state["starts"], state["begun"]
        self.episode_length = state["episode_length"]
        self.steps = sum(len(each.rewards) for each in self._episodes)
