"""Random search: the control that shows what evolution adds."""

from dataclasses import dataclass

from qexp.optimizers.searching.search import GenomeSearch


@dataclass(kw_only=True, eq=False)
class RandomSearch(GenomeSearch):
    """Each iteration draws a whole new population."""

    def _breed(self) -> None:
        self.compete(self.policy.random_genomes(self.bench.rng, self.population))
