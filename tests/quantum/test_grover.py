import numpy as np
import pytest

from qexp.quantum.amplification import GroverSearch
from tests.rules.test_diagrams import aer


@pytest.mark.parametrize("actions", [2, 3, 4, 5, 6, 11])
def test_chances_match_aer_and_stop_at_the_ceiling(actions):
    search, backend = GroverSearch.reaching(actions, 0.8, 3), aer()
    for marked in (0, actions - 1):
        chances = [search.probabilities(marked, iterations) for iterations in range(4)]
        for iterations, expected in enumerate(chances):
            circuit = search.circuit(marked, iterations)
            readings = backend.measure(circuit, np.empty((1, 0)), list(range(circuit.num_qubits)))
            assert readings[0, :actions] == pytest.approx(expected, abs=1e-9)
        rising = [each[marked] for each in chances]
        assert rising == sorted(rising)
        assert (rising[0], rising[-1]) == pytest.approx((1 / actions, 0.8), abs=1e-3)


@pytest.mark.parametrize("actions", [3, 4, 16])
def test_a_phase_of_pi_is_the_textbook_search(actions):
    theta = np.arcsin(actions**-0.5)
    for iterations in range(4):
        chance = GroverSearch(actions, np.pi, 3).probabilities(1, iterations)[1]
        assert chance == pytest.approx(np.sin((2 * iterations + 1) * theta) ** 2)
