"""How far training has come, for everything that changes over its course."""

from dataclasses import dataclass


@dataclass
class Schedule:
    """Time, counted in iterations. Under a budget, `total` iterations stand for all of it."""

    #: The length of the whole training. The other fields are times within it.
    total: int
    now: float = 0
    stage_began: float = 0
    stage_ends: float = 0

    @property
    def age(self) -> float:
        """The time since the current curriculum stage began."""
        return self.now - self.stage_began

    @property
    def planned(self) -> float:
        """How long the current stage is expected to last."""
        return max(self.stage_ends - self.stage_began, 1e-9)

    @property
    def elapsed(self) -> float:
        """The share of the current stage that is over."""
        return min(1, self.age / self.planned)

    @property
    def in_last_stage(self) -> bool:
        """Whether the current stage lasts until the training ends."""
        return self.stage_ends == self.total
