"""What real episodes say: which policy is the champion, and whether the twin can be believed."""

import math
from dataclasses import dataclass, field
from statistics import fmean, pstdev

from qexp.core.arrays import Data
from qexp.optimizers.selector import EPISODES_TO_STOP

#: Standard errors by which one mean must trail another to be clearly worse.
CLEARLY = 2
#: A twin is given up after so many rounds in a row of vain hopes.
VAIN_ROUNDS = 3


@dataclass
class Referee:
    """Few episodes cannot rank two good policies, and the later one was trained on more evidence.

    So it takes over unless its real episodes are clearly worse.
    """

    #: The returns of random play, and of the champion.
    baseline: list[float] = field(default_factory=list)
    best_policy: list[float] = field(default_factory=list)
    #: For each round in a twin: the `predicted` and the `real` return, and so on.
    rounds: list[Data] = field(default_factory=list)

    def accepts(self, returns: list[float]) -> bool:
        if not self.best_policy:
            return True
        # A failing policy scatters widely, which must not excuse it.
        error = pstdev(self.best_policy) * math.sqrt(1 / len(returns) + 1 / len(self.best_policy))
        return fmean(returns) >= fmean(self.best_policy) - CLEARLY * error

    def note(self, predicted: float, returns: list[float]) -> None:
        """Call it before the champion changes."""
        real, error = fmean(returns), pstdev(returns) / math.sqrt(len(returns))
        known = max(
            fmean(own) for own in (self.baseline or returns, self.best_policy or [-math.inf])
        )
        promised = predicted - fmean(self.baseline or returns)
        vain = predicted - real > max(promised, 0) / 2 + CLEARLY * error and real <= known + error
        self.rounds.append(
            {"predicted": predicted, "real": real, "episodes": len(returns), "vain": vain}
        )

    @property
    def distrusts_twin(self) -> bool:
        """Whether it kept promising over twice the gain that came, and nothing got better."""
        return sum(each["vain"] for each in self.rounds[-VAIN_ROUNDS:]) == VAIN_ROUNDS

    def confirms(self, mark: float | None) -> bool:
        if mark is None or len(self.best_policy) < EPISODES_TO_STOP:
            return False
        error = pstdev(self.best_policy) / math.sqrt(len(self.best_policy))
        return fmean(self.best_policy) - CLEARLY * error >= mark
