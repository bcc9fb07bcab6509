"""What `cmaes` has in common with the searches over genomes."""

from typing import Annotated, ClassVar

from pydantic import Field

from qexp.core.arrays import Array
from qexp.core.component import configurable
from qexp.core.errors import InputError
from qexp.core.seeds import Stream
from qexp.optimizers.selector import GENERATIONS, Selecting

#: The most genes or weights, and the most episodes, of one generation.
MAX_PER_GENERATION = 10**8


@configurable
class Evolution(Selecting):
    """An optimizer that scores a population of candidates on episodes in each generation."""

    population: Annotated[int, Field(ge=2, le=100_000)]
    episodes: Annotated[int, Field(ge=1, le=10**6)]
    target: float | None

    fixed_keys: ClassVar[tuple[str, ...]] = ("population",)

    @property
    def goal(self) -> float | None:
        """The mean return at which the current task is solved, if there is one."""
        return self.bench.task.reward_threshold if self.target is None else self.target

    def check_generation_size(self, length: int, unit: str) -> None:
        """Raise InputError if a generation is too large, with `length` genes or weights in each."""
        if self.population * max(length, self.episodes) > MAX_PER_GENERATION:
            raise InputError(
                f"A generation is limited to 100 million {unit} and 100 million episodes. "
                "Lower optimizer.population or optimizer.episodes."
            )

    def training_seeds(self, draw: int, episodes: int = 0, population: int = 0) -> Array:
        """Return the seeds of a generation's episodes, or of fewer if the budget is small.

        Args:
            draw: The number of the sample. Each number gives other episodes.
            episodes: How many are wanted, if not `optimizer.episodes`.
            population: How many candidates will play them, if not `optimizer.population`.
        """
        bench, plays = self.bench, GENERATIONS * (population or self.population)
        count = max(1, bench.affordable(episodes or self.episodes, plays))
        return bench.task.episode_seeds(bench.seed, Stream.TRAIN, count, draw)
