import numpy as np
import pytest
from qiskit.quantum_info import Statevector

import qexp
from qexp.experiment.scoring import score_policy
from qexp.rules.soft.systems import choose
from tests.paper import RULES, observations_of, paper_policy, parts_for, set_rules


@pytest.mark.parametrize(
    ("env", "episodes", "low", "high"),
    [("cartpole", 30, 500, 500), ("frozenlake", 2, 1, 1), ("acrobot", 300, -90, -82)],
)
def test_the_papers_rule_sets_score_as_stated(env, episodes, low, high):
    task, policy = paper_policy(env)
    assert low <= score_policy(task, policy, 0, episodes).test.mean <= high


def test_acrobots_middle_rule_changes_the_chances_but_not_the_action():
    task, policy = paper_policy("acrobot")
    features = task.space.read(observations_of(task, 500))
    before = policy.diagrams.expectations(features), policy.decide(features)
    set_rules(policy, RULES["acrobot"][::2])
    assert not np.allclose(before[0], policy.diagrams.expectations(features))
    assert (before[1] == policy.decide(features)).all()


def test_genome_layout_is_the_papers():
    policy = parts_for("env=mountaincar", "encoding=angle", "policy.max_rules=4").policy
    rules = [
        [1, 1, 0, 1, 1, 1, 0],  # position = 1 -> action 2
        [0, 0, 0, 1, 1, 0, 1],  # a default rule -> action 1
        [1, 0, 1, 1, 1, 1, 1],  # action 3 does not exist
        [1, 0, 1, 1, 0, 0, 0],  # switched off
    ]
    genomes = np.array(rules, np.uint8).reshape(1, -1)
    assert policy.decode(genomes).rules() == [({0: 1}, 2), ({}, 1)]
    assert policy.sizes(genomes).tolist() == [2]


def test_angles_are_the_papers():
    _, cartpole = paper_policy("cartpole")
    expected = [0.75 * np.pi, 0.75 * np.pi, 0, np.pi / 2]
    assert cartpole.angles([2.4, 1, -1, 0]) == pytest.approx(expected)
    assert paper_policy("frozenlake")[1].angles(9) == pytest.approx([np.pi, 0, 0, np.pi])


def test_the_public_circuit_acts_like_the_policy():
    task, policy = paper_policy("cartpole")
    for observation in observations_of(task, 30):
        state = Statevector(policy.to_circuit().assign_parameters(policy.angles(observation)))
        z = [1 - 2 * state.probabilities([qubit])[1] for qubit in (4, 5)]
        assert choose(np.array(z)) == policy.act(observation)


def test_rules_read_in_the_envs_words():
    assert paper_policy("frozenlake")[1].describe() == [
        "always right",
        "if row is 0 or 1 and column is 2 then down",
        "if row is 2 and column is 2 then down",
    ]
    assert paper_policy("cartpole")[1].describe()[1] == "if pole angle above 0 then push right"


@pytest.mark.parametrize("observation", [[1, 2], "left", [0, 0, np.nan, 0], [0] * 8])
def test_a_wrong_observation_is_refused(observation):
    with pytest.raises(qexp.InputError, match="cart position"):
        paper_policy("cartpole")[1].act(observation)
