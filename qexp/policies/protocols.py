"""What a policy may offer beyond acting and being stored.

A policy offers one of these by having its method, and need not extend the class. The code that
uses a protocol tests for it with `isinstance`, and says what happens without it.
"""

from pathlib import Path
from typing import Protocol, runtime_checkable

from qexp.backends.requests import Request
from qexp.core.arrays import Array
from qexp.envs.spaces.space import Space
from qexp.envs.task import Task
from qexp.evaluation.candidates import Candidates


@runtime_checkable
class Explainable(Protocol):
    """A policy with more to say in `qexp explain` than the lines of `describe`."""

    def explain(self, task: Task) -> list[str]:
        """Return a heading and the lines that open the explanation. It may play on `task`."""


@runtime_checkable
class ExplainsDecisions(Protocol):
    """A policy that can say why it chooses as it does."""

    def explain_decision(self, features: Array) -> list[str]:
        """Return lines on what leads to the decision for `features`, which has one row."""


@runtime_checkable
class HasReadingGuide(Protocol):
    """A policy whose description could be misread without a few notes."""

    def reading_guide(self) -> list[str]:
        """Return what a reader must know to take `describe` the right way."""


@runtime_checkable
class DescribedLoosely(Protocol):
    """A policy that may act otherwise than a reader who follows its description to the letter."""

    def as_written(self) -> Candidates | None:
        """Return that reader's policy, or None where the two are the same."""


@runtime_checkable
class Drawable(Protocol):
    """A policy with a picture of its inside, which `qexp explain` draws."""

    def draw(self, folder: Path) -> Path | None:
        """Put the picture into `folder` and return its path, or None if it would be too large."""


class DrawnInEveryRun:
    """Marks a drawable policy that is best read from its picture, so that every run has it."""


@runtime_checkable
class Exportable(Protocol):
    """A policy that `qexp export` can write as policy.py."""

    def source(self) -> str:
        """Return standard-library Python that defines `decide(features)`, and any `preferences`."""


@runtime_checkable
class ExportsFiles(Protocol):
    """A policy with files for other tools, such as its circuit in OpenQASM."""

    def exports(self) -> dict[str, str | bytes]:
        """Return the contents of the files that go beside policy.py, by name."""


@runtime_checkable
class ReportsMetrics(Protocol):
    """A policy with numbers of its own for the run's metrics."""

    def metrics(self) -> dict[str, float]:
        """Return the numbers to add to the next row."""


@runtime_checkable
class SlowToDecide(Protocol):
    """A policy whose decisions are known to weigh on a budget of seconds."""

    def decision_seconds(self) -> float:
        """Return about how long one decision takes."""


@runtime_checkable
class Resizable(Protocol):
    """A policy whose weights also suit larger or smaller problems of the same kind."""

    def move_to(self, space: Space) -> bool:
        """Act in `space` from now on if the same weights can, and return whether they can."""


@runtime_checkable
class KeepsSamples(Protocol):
    """A policy that decides by what it has sampled on its backend before."""

    def remeasure(self) -> None:
        """Discard those samples, since the backend is now another one."""


@runtime_checkable
class RepeatsCircuits(Protocol):
    """A policy that runs a few circuits again and again, so that one job can fetch them ahead."""

    def requests(self, features: Array) -> list[Request]:
        """Return the circuits that `decide_on_backend` would run for these rows."""


@runtime_checkable
class UsesFewFeatures(Protocol):
    """A policy that knows which features it depends on. The others need not be given or stored."""

    def uses(self) -> dict[int, set[int]]:
        """Return the indices of those features, each with the categories that the policy names."""
