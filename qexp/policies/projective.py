"""Projective simulation, and the same agent with whole episodes amplified.

The first follows Briegel and De las Cuevas, "Projective simulation for artificial intelligence",
2012. The second follows Dunjko, Taylor and Briegel, "Quantum-enhanced machine learning", 2016.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, cast

import numpy as np
from pydantic import Field

from qexp.backends.base import Computation, GateBackend
from qexp.backends.requests import Request
from qexp.core.arrays import Array
from qexp.core.component import Positive, configurable
from qexp.core.errors import InputError
from qexp.encodings.base import Encoding
from qexp.envs.task import KNOWN_OUTCOMES
from qexp.evaluation.rewarded import Rewarded
from qexp.policies.values import StateTable
from qexp.quantum.amplification import (
    MAX_SEQUENCES,
    amplified_probability,
    amplifying_circuit,
    renormalized,
)

#: The range of Grover iterations grows by this factor after each try that fails, as in Boyer,
#: Brassard, Høyer and Tapp, "Tight bounds on quantum searching", 1998.
GROWTH = 6 / 5
#: Past this, an angle times the iterations would lose its digits.
MOST_ITERATIONS = 1e12


@configurable
class Projective(StateTable):
    """An agent that takes each action with a probability in proportion to its weight.

    Every weight starts at 1. Once trained, it takes the heaviest.
    """

    gain: Positive

    provides = frozenset({"whole episodes"})
    needs: ClassVar[dict[str, str]] = {
        "encoding": "states",
        "backend": "classical execution",
        "env": KNOWN_OUTCOMES,
    }

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        self.table += 1

    @property
    def episodes_per_call(self) -> int:
        """The number of episodes that one call of the oracle costs."""
        return 0

    def oracle_calls(self, failures: int, rewarded: Rewarded, rng: np.random.Generator) -> int:
        """Return how many calls to make next, after `failures` unrewarded episodes in a row."""
        return 0

    def propose(
        self, rewarded: Rewarded, start: int, calls: int, rng: np.random.Generator
    ) -> list[int]:
        """Draw the actions of the next episode.

        Args:
            rewarded: The task's rewarded episodes, weighed by this policy already.
            start: The state of the transition model in which the episode begins.
            calls: The number of Grover iterations that come first.
            rng: The source of randomness.

        Returns:
            The actions, in order.
        """
        return rewarded.draw(start, bool(rng.random() < rewarded.probability(start)), rng)

    def reinforce(self, features: Array, actions: list[int]) -> None:
        """Raise the weights along a rewarded episode. Its loops led nowhere, and gain nothing."""
        path: dict[int, int] = {}
        for state, action in zip(self.states.states(features).tolist(), actions, strict=True):
            while state in path:
                path.popitem()
            path[state] = action
        self.table[list(path), list(path.values())] += self.gain

    def explain_decision(self, features: Array) -> list[str]:
        pairs = zip(self.space.actions, self.action_values(features)[0], strict=True)
        return [f"{name}: weight {weight:.4g}" for name, weight in pairs]


@configurable
class Amplified(Projective):
    """An agent that amplifies its rewarded episodes by Grover iterations before it plays one."""

    iterations: Annotated[int, Field(ge=0, le=10**9, strict=True)] | None
    oracle_episodes: Annotated[int, Field(ge=1, le=1000, strict=True)]

    needs: ClassVar[dict[str, str]] = {**Projective.needs, "backend": "gates"}

    @property
    def episodes_per_call(self) -> int:
        return self.oracle_episodes

    def oracle_calls(self, failures: int, rewarded: Rewarded, rng: np.random.Generator) -> int:
        if self.iterations is not None:
            return self.iterations
        # The probability of a reward is unknown, so the number is drawn from a range that grows.
        widest = min(rewarded.horizon * math.log(rewarded.actions) / 2, math.log(MOST_ITERATIONS))
        return int(rng.integers(math.ceil(math.exp(min(failures * math.log(GROWTH), widest)))))

    def propose(
        self, rewarded: Rewarded, start: int, calls: int, rng: np.random.Generator
    ) -> list[int]:
        episode = _AmplifiedEpisode(rewarded, start, calls, rng)
        return cast(GateBackend, self.backend).compute(episode)


@dataclass(frozen=True)
class _AmplifiedEpisode(Computation[GateBackend, list[int]]):
    """One sequence of actions, drawn after Grover iterations that mark the rewarded ones."""

    rewarded: Rewarded
    start: int
    iterations: int
    rng: np.random.Generator

    def closed_form(self) -> list[int]:
        # Amplification keeps the odds among the rewarded sequences, and among the others.
        probability = amplified_probability(self.rewarded.probability(self.start), self.iterations)
        return self.rewarded.draw(self.start, self.rng.random() < probability, self.rng)

    def measured(self, backend: GateBackend) -> list[int]:
        actions, horizon = self.rewarded.actions, self.rewarded.horizon
        if horizon * math.log2(actions) > math.log2(MAX_SEQUENCES):
            raise InputError(
                f"A circuit holds at most {MAX_SEQUENCES} sequences of actions, and this env has "
                f"{actions}^{horizon}. Use backend=exact, or lower env.max_steps."
            )
        sequences, probabilities, marked = self.rewarded.every_sequence(self.start)
        circuit = amplifying_circuit(probabilities, marked, self.iterations)
        backend.check_width(circuit.num_qubits)
        (readings,) = backend.measure(*Request.once(circuit))
        return list(self.rng.choice(sequences, p=renormalized(readings, len(sequences))).tolist())
