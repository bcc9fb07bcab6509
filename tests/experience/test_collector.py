import copy

import gymnasium
import numpy as np
import pytest

from qexp.core.cost import Budget, TrainingMeter
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.playing.batch import ONLY_SLOT
from qexp.evaluation.actors import FunctionActor, MemorylessActor
from qexp.experience.collector import Collector, one_by_one, side_by_side
from qexp.experience.starts import ExploringStarts
from tests.everyday_envs import own
from tests.paper import parts_for


@FunctionActor
def first(features, masks):
    return np.zeros(len(features), int)


def test_transitions_are_gymnasiums_own_and_each_is_booked_once():
    task, meter = parts_for("env=pendulum", "policy=mlp", "env.max_steps=3").task, TrainingMeter()
    steps = one_by_one(task, meter, seed=7).collect(MemorylessActor(lambda x: x[:, :1]), steps=5)
    env, rows = gymnasium.make("Pendulum-v1", max_episode_steps=3), []
    for number, length in enumerate([3, 2]):
        before, _ = env.reset(seed=int(episode_seeds(7, Stream.TRAIN, 1, number)[0]))
        for _ in range(length):
            after, reward, *ends, _ = env.step(before[:1])
            rows.append(np.r_[before, before[:1], after, reward, ends])
            before = after
    assert np.column_stack(steps[1:7]) == pytest.approx(np.array(rows))
    assert steps.masks is None and meter.cost.env_steps == 5


def test_it_stops_at_the_budget():
    task, meter = parts_for("policy=mlp").task, TrainingMeter(budget=Budget(env_steps=10))
    collector = side_by_side(task, meter, np.random.default_rng(0), 4)
    assert collector.collect(first, steps=8).slots.tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 0, 1]
    assert collector.collect(first, steps=8) is None


def test_a_forbidden_action_gives_way_and_the_transition_says_so():
    collector = one_by_one(parts_for(*own("Basket"), "policy=dqn").task, TrainingMeter(), 0)
    collector.begin()
    ranks = np.array([[0, 5, 1, 2, 9]])
    *_, last = steps = [collector.step(np.array([4]), ONLY_SLOT, lambda: ranks) for _ in range(3)]
    assert [step.actions.item() for step in steps] == [4, 1, 3] and last.terminated
    assert steps[1].next_masks.tolist() == last.masks.tolist() == [[1, 0, 1, 1, 0]]
    assert collector.recent_return() == 8


@pytest.mark.filterwarnings("ignore::qexp.core.notices.QexpWarning")
def test_an_episode_that_another_copy_has_spoilt_is_begun_anew():
    task, meter = parts_for(*own("SharedCounter"), "policy=dqn").task, TrainingMeter()
    collector = one_by_one(task, meter, 0)
    collector.collect(first, steps=2)
    assert collector.collect(first, steps=1).after.item() == 3
    one_by_one(task, meter.aside, 0).collect(first, steps=5)
    step = collector.collect(first, steps=1)
    assert (step.before.item(), step.after.item()) == (0, 1)


def test_a_restored_collector_goes_on_as_the_first_does():
    task = parts_for("policy=dqn").task
    whole, restored = (one_by_one(task, TrainingMeter(), 3) for _ in range(2))
    whole.collect(first, steps=14)
    restored.restore(copy.deepcopy(whole.state()))
    np.testing.assert_equal(restored.collect(first, steps=30), whole.collect(first, steps=30))


def test_exploring_starts_try_every_action_in_every_state_that_can_be_reached():
    task, meter = parts_for("env=frozenlake", "policy=table").task, TrainingMeter()
    starts = ExploringStarts(task, meter, np.random.default_rng(0), [])
    collector, tried = Collector(starts, lambda *_: ONLY_SLOT, independent=True), set()
    for _ in range(200):
        collector.begin(anew=True)
        step = collector.step(np.array([starts.action]), ONLY_SLOT)
        tried.add((*step.before[0], step.actions.item()))
    assert tried == {
        (*state, action) for state in task.transition_model.features for action in range(4)
    }
    assert (meter.cost.env_steps, meter.access) == (200, ["state"])
