"""Undoing readout errors, and extrapolating gate noise to zero.

For the extrapolation, see Temme, Bravyi and Gambetta, "Error mitigation for short-depth quantum
circuits", 2017.
"""

from collections.abc import Iterable

import numpy as np

from qexp.backends.base import ones_in
from qexp.backends.transpiled.forms import Form
from qexp.core.arrays import Array

#: Richardson's weights: the value at 0 of the parabola through noise factors 1, 3 and 5.
EXTRAPOLATION = {Form.PLAIN: 15 / 8, Form.THREEFOLD: -10 / 8, Form.FIVEFOLD: 3 / 8}
#: The shots of each of the two circuits that measure the readout errors.
CALIBRATION_SHOTS = 2048
#: A qubit that reads at random cannot be corrected, and dividing by nothing must be avoided.
_LEAST_CONTRAST = 0.05


def apply_to_each_bit(probabilities: Array, matrices: Iterable[Array]) -> Array:
    """Pass each bit of `probabilities` [row, reading] through its own matrix [before, after]."""
    shape = probabilities.shape
    for bit, matrix in enumerate(matrices):
        probabilities = matrix.T @ probabilities.reshape(-1, 2, 1 << bit)
    return probabilities.reshape(shape)


def readout_inverses(zeros: Array, ones: Array) -> Array:
    """Return the matrix that undoes each qubit's readout error, taking them to be independent.

    `zeros` and `ones` are the counts of each reading with all qubits set to 0, and to 1.
    """
    misread_zero, read_one = ones_in(np.array([zeros / zeros.sum(), ones / ones.sum()]))
    read_one = np.maximum(read_one, misread_zero + _LEAST_CONTRAST)
    return np.linalg.inv(
        np.array([[1 - misread_zero, misread_zero], [1 - read_one, read_one]]).transpose(2, 0, 1)
    )
