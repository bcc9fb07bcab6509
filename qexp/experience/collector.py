"""Playing episodes step by step, for every method that learns from single steps."""

import statistics
from collections.abc import Callable

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.cost import Meter
from qexp.core.seeds import Stream, draw_seeds, episode_seeds
from qexp.envs.playing.batch import BatchEnv
from qexp.envs.playing.masks import first_allowed
from qexp.envs.task import Task
from qexp.evaluation.actors import Actor
from qexp.evaluation.objective import fastest_batch
from qexp.experience.transitions import Transitions, joined

#: From how many episodes were begun so far, and how many begin now, to the new ones' seeds.
Seeds = Callable[[int, int], Array]
#: How many returns are averaged, of episodes that are played side by side and one by one.
KEPT_RETURNS, RECENT_EPISODES = 100, 20
_EVERY = slice(None)


class Collector:
    """Keeps an episode under way in each slot of a batch env, which books the steps.

    `collect` plays a whole batch. A learner that works between steps calls `begin` and `step`.
    """

    def __init__(self, batch: BatchEnv, seeds: Seeds, independent: bool, begun: int = 0) -> None:
        """Copies of an env that are not `independent` share their state with all others."""
        self._batch, self._next_seeds, self._independent = batch, seeds, independent
        self.width, self.begun = batch.width, begun
        self._all = np.arange(self.width)
        #: [slot, feature]: what each slot observes now.
        self.features = np.zeros((self.width, len(batch.space.features)))
        self.under_way = np.zeros(self.width, bool)
        #: Whether a slot may be without an episode.
        self._idle = True
        self._totals, self._returns, self._booked = np.zeros(self.width), list[float](), 0
        #: The slots and actions of each step since the oldest episode began, for a restore.
        self._log: list[tuple[Array, Array]] = []
        #: Each slot's seed, and the place in the log at which its episode begins.
        self._seeds, self._began = np.zeros((2, self.width), np.int64)

    def masks(self) -> Array | None:
        """[slot, action]: what the env allows now, if it says."""
        return self._batch.masks(self._all)

    def recent_return(self, episodes: int = KEPT_RETURNS) -> float | None:
        """The mean over the latest episodes that were played to their end."""
        return statistics.fmean(self._returns[-episodes:]) if self._returns else None

    def _steps_of_the_run(self) -> int:
        cost = self._batch.meter.cost
        return cost.env_steps + cost.curve_steps

    def begin(self, anew: bool = False) -> Array:
        """Start an episode in each slot that has none or, if `anew`, in all. Return those slots."""
        # Where copies share their state, any other's step has spoilt the episode under way.
        if anew or not (self._independent or self._booked == self._steps_of_the_run()):
            slots = self._all
        elif not self._idle or not len(slots := (~self.under_way).nonzero()[0]):
            return self._all[:0]
        self._reset(self._next_seeds(self.begun, len(slots)), slots)
        self.begun, self._idle = self.begun + len(slots), False
        return slots

    def _at(self, slots: Array) -> Array | slice:
        """A slice is several times as fast, and most steps are taken in all slots."""
        return _EVERY if len(slots) == self.width else slots

    def _reset(self, seeds: Array, slots: Array) -> None:
        at = self._at(slots)
        self.features[at], self.under_way[at] = self._batch.reset(seeds, slots), True
        self._seeds[at], self._totals[at] = seeds, 0
        if at is _EVERY:
            self._log, self._began[at] = [], 0
        else:
            self._began[at] = len(self._log)
            del self._log[: (oldest := self._began.min())]
            self._began -= oldest
        self._booked = self._steps_of_the_run()

    def step(
        self, actions: Array, slots: Array, prefer: Callable[[], Array] | None = None
    ) -> Transitions:
        """One step in each of `slots`, which are in rising order. The caller keeps to the budget.

        A forbidden action gives way to the allowed one that `prefer()` [row, action] ranks highest.
        """
        batch, at = self._batch, self._at(slots)
        masks, before = batch.masks(slots), self.features.take(slots, 0)
        if masks is not None and not masks[np.arange(len(slots)), actions].all():
            actions = first_allowed(actions, masks, prefer() if prefer else None)
        self._log.append((slots, actions))
        step = batch.step(actions, slots)
        self.features[at] = step.features
        self._totals[at] += step.rewards
        if np.count_nonzero(over := step.terminated | step.truncated):
            self.under_way[ended := slots[over]], self._idle = False, True
            self._returns += self._totals[ended].tolist()
            del self._returns[:-KEPT_RETURNS]
        self._booked = self._steps_of_the_run()
        return Transitions(slots, before, actions, *step, masks, batch.masks(slots))

    def collect(self, actor: Actor, steps: int | None) -> Transitions | None:
        """So many steps in each slot or, for None, one whole episode in each.

        It stops with the budget, and gives None if that covers no step.
        """
        batch, slots, played = self._batch, self._all, list[Transitions]()
        actor.reset(self.begin())
        while len(played) != steps and len(
            slots := slots[: int(min(batch.meter.left, self.width))]
        ):
            actions = actor.act(self.features.take(slots, 0), batch.masks(slots), slots)
            played.append(self.step(actions, slots))
            if steps is None:
                slots = slots[self.under_way[slots]]
            else:
                actor.reset(self.begin())
        return joined(played) if played else None

    def _episodes_so_far(self) -> tuple[Array, Array]:
        """How many actions each slot's episode has had, and those as [slot, time]."""
        times, like = np.zeros(self.width, int), self._log[0][1] if self._log else np.zeros(0)
        actions = np.zeros((self.width, len(self._log), *like.shape[1:]), like.dtype)
        for place, (slots, taken) in enumerate(self._log):
            live = slots[counts := self.under_way[slots] & (self._began[slots] <= place)]
            actions[live, times[live]] = taken[counts]
            times[live] += 1
        return times, actions[:, : times.max()]

    def state(self) -> Data:
        times, actions = self._episodes_so_far()
        return {
            "under_way": self.under_way,
            "seeds": self._seeds,
            "times": times,
            "actions": actions,
            "returns": self._returns,
            "begun": self.begun,
            "booked": self._booked,
            "snapshot": self._batch.snapshot(),
            "seen": [self.features, self._totals],
        }

    def restore(self, state: Data) -> None:
        """A real env cannot be saved, so the episodes that were under way are played again."""
        if len(slots := np.flatnonzero(state["under_way"])):
            self._reset(state["seeds"][slots], slots)
        # A twin rounds by how many slots step together, so a replay would drift from the run.
        if rewound := state["snapshot"] and self._batch.rewind(state["snapshot"]):
            self.features[:], self._totals[:] = state["seen"]
        for time in range(state["times"].max()):
            # An env that does not repeat may end sooner this time.
            slots = np.flatnonzero((state["times"] > time) & self.under_way)
            if rewound:
                self._log.append((slots, state["actions"][slots, time]))
            elif len(slots):
                self.step(state["actions"][slots, time], slots)
        self._returns, self.begun, self._booked = state["returns"], state["begun"], state["booked"]


def side_by_side(task: Task, meter: Meter, rng: np.random.Generator, width: int) -> Collector:
    """Up to `width` episodes at once, in the fastest batch env that is faithful."""
    batch = task.staged(fastest_batch(task, meter, width))
    return Collector(
        batch, lambda _, count: draw_seeds(rng, Stream.TRAIN, count), task.checks.independent
    )


def one_by_one(task: Task, meter: Meter, seed: int, after: Collector | None = None) -> Collector:
    """Episodes of the real env, whose nth is the same whatever the learner has drawn.

    It goes on `after` an earlier stage's collector, leaving out the episode that was due there.
    """
    return Collector(
        task.staged(task.copies(meter, width=1)),
        lambda begun, count: episode_seeds(seed, Stream.TRAIN, count, draw=begun),
        task.checks.independent,
        begun=after.begun + (not after.under_way[0]) if after else 0,
    )
