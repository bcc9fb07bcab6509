import copy

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qexp.experience.replay import NStepBuffer, Replay
from qexp.experience.transitions import Transitions, joined


def numbered(numbers, with_masks=False):
    """Steps in which everything follows from the step's number."""
    n = np.array(numbers)
    rows, masks = np.column_stack([n, -n]) / 2, np.eye(3, dtype=bool)[n % 3] if with_masks else None
    return Transitions(n, rows, rows / 3, rows + 1, n * 1.0, n % 2 == 0, n % 3 == 0, masks, masks)


@given(st.integers(1, 9), st.lists(st.tuples(st.integers(1, 12), st.booleans()), min_size=1))
def test_it_holds_the_latest_transitions_whole(capacity, batches):
    replay, added, count = Replay(capacity), [], 0
    for size, with_masks in batches:
        added.append(numbered(range(count, count := count + size), with_masks))
        replay.add(added[-1], 0.5)
        state, replay = copy.deepcopy(replay.state()), Replay(capacity)
        replay.restore(state)
    latest = [None if column is None else column[-capacity:] for column in joined(added)]
    np.testing.assert_equal(list(replay.everything()), latest)
    steps, discounts = replay.sample(np.random.default_rng(0), 500)
    assert set(steps.slots) == set(latest[0])
    assert (discounts == 0.5 * ~steps.terminated).all()


def test_several_steps_span_from_the_first_state_to_the_last():
    first, *_, last = steps = [numbered([n], with_masks=True) for n in (1, 5, 6)]
    buffer = NStepBuffer(replay := Replay(9), n_steps=3, discount=0.5)
    for step in steps:
        buffer.add(step, flush=False)
    whole = replay.everything()
    assert whole.rewards == 1 + 2.5 + 1.5 and whole.terminated
    np.testing.assert_equal(
        (whole.before, whole.actions, whole.masks, whole.after, whole.next_masks),
        (first.before, first.actions, first.masks, last.after, last.next_masks),
    )
    buffer.add(numbered([7]), flush=True)
    stored, discounts = replay._rows(np.arange(1, len(replay)))
    assert stored.rewards.tolist() == [5 + 3 + 1.75, 6 + 3.5, 7]
    assert discounts.tolist() == [0.125, 0.25, 0.5]
