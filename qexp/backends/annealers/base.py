"""What backends that sample spins through dimod's interface share."""

import threading
from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from qexp.backends.base import SpinBackend
from qexp.core.arrays import Array
from qexp.core.component import configurable
from qexp.core.deadline import check_time
from qexp.core.errors import InputError
from qexp.quantum.estimates import averages_of, estimate_thermal
from qexp.quantum.ising import Ising, Thermal

#: A number of reads or of sweeps.
Effort = Annotated[int, Field(ge=1, le=100_000)]
#: With fewer updates of a spin than this, a call is over before it would be interrupted.
_SHORT_CALL = 10**6


@configurable
class Annealer(SpinBackend):
    """A backend that estimates a model's thermal averages from `reads` samples.

    A subclass writes `sample`. After `setup`, a policy may call `check_graph` and
    `hold_temperature`, and then calls `thermal` or `averages` for each batch of machines. Those
    split the batch into calls of `sample`, and book the reads. `sample` must draw its random
    numbers from `rng`, so that a run can be repeated and resumed.
    """

    reads: Effort

    #: A call has a fixed cost, so machines share one, up to this many spins times reads.
    spins_per_call: ClassVar[int] = 200_000
    #: The inverse temperature that samples must really have, or 0 if they need only be cold.
    held_beta = 0.0

    def hold_temperature(self, beta: float) -> None:
        """Note that samples at `beta` must be thermal, as a Boltzmann machine needs them."""
        self.held_beta = beta

    @abstractmethod
    def sample(self, model: Ising, beta: float) -> Any:
        """Take `reads` samples of a model. This is the one method that an annealer must write.

        Args:
            model: Several machines side by side, which `model.to_bqm()` gives as one dimod model.
            beta: The inverse temperature.

        Returns:
            A dimod SampleSet over the variables of `model.to_bqm()`.
        """

    def machines_per_call(self, model: Ising) -> int:
        """Return how many machines of this model's shape share one call of `sample`."""
        return max(1, self.spins_per_call // (self.reads * model.fields.shape[1]))

    def in_calls(self, model: Ising) -> list[Ising]:
        """Split a model's machines into one model for each call of `sample`."""
        size = self.machines_per_call(model)
        return [model.take(slice(i, i + size)) for i in range(0, len(model.fields), size)]

    def thermal(self, model: Ising, beta: float) -> Thermal:
        """Estimate each machine's free energy and averages from its samples."""
        return Thermal.joined(
            [estimate_thermal(each, beta, self.spins(each, beta)) for each in self.in_calls(model)]
        )

    def averages(self, model: Ising, beta: float) -> Thermal:
        """Estimate only the averages, which takes less work."""
        return Thermal.joined(
            [averages_of(each, self.spins(each, beta)) for each in self.in_calls(model)]
        )

    def spins(self, model: Ising, beta: float) -> Array:
        """Take and book one call's samples, and return them as [read, machine, spin]."""
        check_time()
        reads = reads_of(self.sample(model, beta))
        self.cost.anneal_reads += len(reads) * len(model.fields)
        return reads.reshape(len(reads), *model.fields.shape)


def interruptibly(anneal: Callable[[Callable[[], bool] | None], Any], updates: int) -> Any:
    """Run an anneal so that a deadline or a signal can end it.

    It runs in a thread, since Ocean would swallow an error raised in its `interrupt_function`.

    Args:
        anneal: Is called with the function to pass as Ocean's `interrupt_function`, or with None.
        updates: How many updates of a spin it makes. A short anneal is simply called.

    Returns:
        What `anneal` returned.
    """
    if updates < _SHORT_CALL:
        return anneal(None)
    abandoned = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(anneal, abandoned.is_set)
            while wait([future], timeout=0.1).not_done:
                check_time()
            return future.result()
        finally:
            abandoned.set()


def reads_of(answer: Any) -> Array:
    """Unpack a SampleSet, whose sampler may have reordered variables and merged equal reads.

    Args:
        answer: What `Annealer.sample` returned.

    Returns:
        The spins, as [read, variable].

    Raises:
        InputError: It is not a SampleSet.
    """
    if not hasattr(answer, "record"):
        raise InputError(f"An annealer's sample must return a dimod SampleSet, not {answer!r:.40}.")
    reads, counts = answer.record["sample"], answer.record["num_occurrences"]
    if not answer.variables.is_range:
        reads = reads[:, np.argsort(list(answer.variables))]
    return np.repeat(reads, counts, axis=0)


def cooling(model: Ising, beta: float, sweeps: int) -> Array:
    """Return each sweep's inverse temperature: from where the couplings melt, to `beta`."""
    if sweeps == 1:
        return np.array([beta])
    melted = min(beta, 0.5 / abs(model.couplings).max(initial=1e-9))
    steps = sweeps * 3 // 4
    ramp = melted * (beta / melted) ** (np.arange(steps) / steps)
    return np.concatenate([ramp, np.full(sweeps - steps, beta)])
