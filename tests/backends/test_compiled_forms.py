"""A noisy backend that gives a compiled form is trained on in compiled rollouts."""

import dataclasses
import functools
from pathlib import Path

import numpy as np
import pytest

from qexp.backends.aer_shots import AerShots
from qexp.backends.estimators import Measuring
from qexp.config.composer import Composer
from qexp.core.compiled import uncached
from qexp.core.draws import uniform_from
from qexp.core.lanes import ACT, CONSTANT_ROWS, LANES, at
from qexp.core.program import Program
from qexp.evaluation.rollout import outputs_of
from qexp.experiment.training import assemble
from tests.conftest import QUICK


def toss(block, lanes, first, scratch, seeds, reals):
    step, number = int(block[at(scratch - 1, 0)]), int(block[at(scratch - 1, 1)])
    for lane in range(lanes):
        draw = uniform_from(seeds[0] + number, step * LANES + lane)
        block[at(scratch + CONSTANT_ROWS, lane)] = draw
        block[at(scratch + CONSTANT_ROWS + 1, lane)] = 0.5


@functools.cache
def compiled_toss():
    return uncached(toss, ACT)


class Tossing(AerShots):
    """Its compiled form is so noisy that each of two actions is as likely."""

    def coins(self, count):
        seed, nothing = [self.rng.integers(2**30)], np.empty((count, 0))
        program = Program.of_weights(compiled_toss(), seed, nothing, CONSTANT_ROWS + 2, 2)
        return dataclasses.replace(program, book=lambda rows: self.book(rows, self.shots))

    def program(self, circuits, inputs):
        self.given = list(circuits), inputs()
        return self.coins(len(self.given[0]))

    def estimator(self, ideal):
        return TossingEstimator(self, ideal)


class TossingEstimator(Measuring):
    def program(self, weights, scaling, layers):
        return self.backend.coins(len(weights))


def parts_of(words):
    config = Composer().config([*QUICK, "backend=aer_shots", *words.split()])
    config["backend"]["_target_"] = f"{__name__}.Tossing"
    return assemble(config, Path("run"))


@pytest.mark.slow_after_first
@pytest.mark.parametrize("words", ["", "encoding=learned", "policy=vqc optimizer=cmaes"])
def test_each_decision_is_drawn_in_the_kernel_and_booked(words):
    parts = parts_of(words)
    policy, rng = parts.policy, np.random.default_rng(0)
    if "vqc" in words:
        candidates = policy.candidates(policy.weights[None])
    else:
        candidates = policy.express(policy.random_genomes(rng, 1))
    (returns,) = parts.bench.objective()(candidates, np.arange(4096)).returns
    # Random play keeps Gymnasium's pole up for 22.2 steps.
    assert returns.mean() == pytest.approx(22.2, abs=0.8)
    assert parts.meter.paths == {"twin": returns.sum()}
    assert parts.cost.shots == returns.sum() * parts.backend.shots


@pytest.mark.slow_after_first
@pytest.mark.parametrize("words", ["", "encoding=learned"])
def test_the_backend_is_given_what_rules_feed_their_circuits(words):
    policy, rng = (parts := parts_of(words)).policy, np.random.default_rng(0)
    features, used = policy.space.typical_states(rng, 50), 0
    for genome in policy.random_genomes(rng, 6):
        candidates = policy.express(genome[None])
        candidates.program()
        [(circuit, qubits)], inputs = parts.backend.given
        sent = []
        parts.backend.ones_on_basis_states = parts.backend.measure_all = (
            lambda requests, sent=sent: sent.extend(requests) or [np.ones((50, 4))]
        )
        candidates.decide(features)
        assert (circuit.count_ops(), qubits) == (sent[0].circuit.count_ops(), sent[0].qubits)
        chances = outputs_of(inputs, features)[:, : circuit.num_parameters]
        assert chances == pytest.approx(np.sin(sent[0].values / 2) ** 2, abs=1e-5)
        used += chances.size
    assert used
