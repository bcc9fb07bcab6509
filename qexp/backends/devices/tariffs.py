"""How the services bill, and how much a job may hold."""

from typing import NamedTuple


class Tariff(NamedTuple):
    """The device seconds of a job and of each shot, from the services' own rules of thumb."""

    per_job: float
    per_shot: float

    def seconds(self, shots: int) -> float:
        """Return the device seconds of one job with so many shots or reads in all."""
        return self.per_job + self.per_shot * shots


IBM_TARIFF = Tariff(2.0, 0.35e-3)
#: A job pays for programming the annealer, and then for each anneal with its readout.
DWAVE_TARIFF = Tariff(15.1e-3, 0.28e-3)

#: Our own cap on circuits times shots, which keeps a job well inside IBM's time limit.
SHOTS_PER_JOB = 2_000_000
#: The shots of one circuit that every IBM device takes.
IBM_BLOCK = 8192
