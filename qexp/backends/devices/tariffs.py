"""How the services bill, and how much a job may hold."""

from typing import NamedTuple


class Tariff(NamedTuple):
    """Device seconds, from the services' own rules of thumb."""

    per_job: float
    per_shot: float

    def seconds(self, shots: int) -> float:
        return self.per_job + self.per_shot * shots


IBM = Tariff(2.0, 0.35e-3)
#: Programming, and then each anneal with its readout.
DWAVE = Tariff(15.1e-3, 0.28e-3)

#: Our own cap on circuits times shots, which keeps a job well inside IBM's time limit.
SHOTS_PER_JOB = 2_000_000
#: The shots of one circuit that every IBM device takes.
IBM_BLOCK = 8192
