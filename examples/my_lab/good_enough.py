"""A curriculum: leave a stage as soon as progress passes a mark."""

from dataclasses import dataclass

from qexp.extend import Curriculum


@dataclass(kw_only=True)
class GoodEnough(Curriculum):
    mark: float

    def levelled_off(self, progress):
        return bool(progress) and progress[-1] >= self.mark
