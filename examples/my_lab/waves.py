"""A policy made of models: each output is a weighted sum of sine waves of the inputs."""

from dataclasses import dataclass

import numpy as np

from qexp.extend import Chain, Gradient, Model, ModelPolicy


class Dense(Model):
    def __init__(self, inputs, outputs):
        self.shape, self.size = (inputs + 1, outputs), (inputs + 1) * outputs

    def first_weights(self, rng):
        return rng.normal(0, self.shape[0] ** -0.5, self.size)

    def backpropagate(self, weights, inputs, in_inputs=False):
        layer = weights.reshape(self.shape)

        def pullback(slopes):
            by_weight = np.vstack([inputs.T @ slopes, slopes.sum(axis=0)])
            return Gradient(by_weight.ravel(), slopes @ layer[:-1].T)

        return inputs @ layer[:-1] + layer[-1], pullback


class Sine(Model):
    size = 0

    def backpropagate(self, weights, inputs, in_inputs=False):
        return np.sin(inputs), lambda slopes: Gradient(np.empty(0), slopes * np.cos(inputs))


@dataclass(kw_only=True)
class Waves(ModelPolicy):
    waves: int

    def build_model(self, inputs, outputs):
        return Chain(Dense(inputs, self.waves), Sine(), Dense(self.waves, outputs))
