"""Random search: the control that shows what evolution adds."""

from qexp.core.component import configurable
from qexp.optimizers.searching.critic import CriticGuidedSearch


@configurable
class RandomSearch(CriticGuidedSearch):
    """A search in which every generation's children are new random genomes."""

    def breed(self) -> None:
        self.compete(self.policy.random_genomes(self.bench.rng, self.population))
