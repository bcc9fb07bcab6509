"""The least that a user writes for each ability, from qexp.extend alone."""

from typing import ClassVar

import numpy as np

from qexp.extend import ActionValues, BitGenome, Differentiable, Imitator, Policy, RealVector


class Threshold(Policy):
    """The first action where one feature is negative, and otherwise the second."""

    size, feature = 1, 0

    def decide(self, features):
        return (features[:, self.feature] > 0).astype(int)

    def parameters(self):
        return {"feature": self.feature}

    def load(self, parameters):
        self.feature = parameters["feature"]


class Bits(Threshold, BitGenome):
    def random_genomes(self, rng, count):
        return rng.integers(2, size=(count, 8), dtype=np.uint8)

    def adopt(self, genome):
        self.feature = int(genome.sum()) % len(self.space.features)


class Stump(Threshold, Imitator):
    def imitate(self, features, actions, criterion, seed):
        self.feature = int(((features > 0) == actions[:, None]).mean(axis=0).argmax())


def one_observation(weights, features, outputs):
    for row in range(len(features)):
        for column in range(len(outputs)):
            outputs[column] += features[row] * weights[row * len(outputs) + column]


class Vector(RealVector):
    def first_weights(self, rng):
        return rng.normal(0, 0.1, len(self.space.features) * self.head.width)

    def outputs(self, weights, features):
        return features @ weights.reshape(len(weights), -1, self.head.width)


class Compiled(Vector):
    def compiled_outputs(self):
        return one_observation


class Gradients(Vector, Differentiable):
    def backpropagate(self, weights, features):
        return self.outputs(weights[None], features)[0], lambda slope: (features.T @ slope).ravel()


class Values(ActionValues):
    pass


class Unfinished(Threshold, BitGenome):
    def adopt(self, genome):
        self.feature = 0


class Boastful(Threshold):
    provides: ClassVar = frozenset({"a genome"})


class Measuring(Vector):
    """Each output turns a qubit of its own, and is then read from the backend."""

    def outputs(self, weights, features):
        from qiskit.circuit import ParameterVector, QuantumCircuit

        circuit, angles = QuantumCircuit(2), np.tanh(super().outputs(weights, features)) + 1.5
        for qubit, parameter in enumerate(ParameterVector("angle", 2)):
            circuit.ry(parameter, qubit)
        chances = self.backend.measure(circuit, angles.reshape(-1, 2), [0, 1])
        return chances[:, 1:3].reshape(angles.shape)
