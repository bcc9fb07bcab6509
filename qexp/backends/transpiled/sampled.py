"""What gate backends that take shots share: forming jobs, mitigation, and the shot cache."""

import functools
import math
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from qexp.backends.devices.tariffs import IBM_BLOCK, SHOTS_PER_JOB
from qexp.backends.requests import Request, by_group
from qexp.backends.transpiled.forms import Form, Logical, Pub, instructions_per_qubit
from qexp.backends.transpiled.mitigation import (
    CALIBRATION_SHOTS,
    apply_to_each_bit,
    readout_inverses,
)
from qexp.backends.transpiled.shot_cache import MOST_SPARE, CacheKey, ShotCache, Shots, StoredShots
from qexp.backends.transpiled.transpiling import ShotCount, Transpiling
from qexp.core.arrays import Array, Data
from qexp.core.component import configurable
from qexp.core.deadline import check_time
from qexp.core.errors import InputError

#: Each of the 2^n readings has a count.
MAX_READ_QUBITS = 24
#: IBM's limit for each qubit. It does not say whether each row of values counts, so here each does.
INSTRUCTIONS_PER_JOB = 26_800_000
#: NumPy draws without replacement only from fewer than a billion.
_MOST_DRAWN_AT_ONCE = 10**8
_MOST_CALIBRATION_BLOCKS = 64


@configurable
class SampledGates(Transpiling):
    """A gate backend that takes shots. A subclass writes `job`.

    Rows that recur, such as a rule's input patterns, get their shots ahead of need in a few large
    jobs. Those wait in a `ShotCache`, and each is used once.
    """

    shots: ShotCount

    #: The most shots of one row in a job. All rows of a job have the same number.
    largest_block: ClassVar[int] = 10**6

    def __post_init__(self) -> None:
        super().__post_init__()
        self._instructions = functools.lru_cache(1024)(self._count_instructions)
        self.restore({})

    @abstractmethod
    def job(self, pubs: list[Pub], shots: int) -> list[Array]:
        """Run one job.

        Args:
            pubs: The circuits, each with its rows of values.
            shots: The shots of each row.

        Returns:
            For each pub, how often each reading came up, as [row, reading].
        """

    def measure_all(self, requests: Sequence[Request]) -> list[Array]:
        logicals = [Logical.of(circuit, qubits) for circuit, _, qubits in requests]
        blocks = math.ceil(self.shots / self.largest_block)
        pubs = [
            Pub(logical, form, np.repeat(request.values, blocks, axis=0))
            for logical, request in zip(logicals, requests, strict=True)
            for form in self.forms
        ]
        found = self._send(pubs, math.ceil(self.shots / blocks))
        counts = (each.reshape(-1, blocks, each.shape[1]).sum(axis=1) for each in found)
        return [self._mitigated(each, [next(counts) for _ in self.forms]) for each in logicals]

    def recurring(self, requests: Sequence[Request]) -> list[Array]:
        """Draw each row's shots from the cache, after fetching any that it lacks."""
        most = _MOST_DRAWN_AT_ONCE // self.shots
        if any(len(request.values) > most for request in requests):
            return [self._in_parts(request, most) for request in requests]
        self._refill(self._needs(requests, self.shots), self.shots)
        return [
            self._mitigated(
                self.logical(each), [self._draw(each, form, self.shots) for form in self.forms]
            )
            for each in requests
        ]

    def _in_parts(self, request: Request, most: int) -> Array:
        parts = np.array_split(request.values, math.ceil(len(request.values) / most))
        return np.concatenate([self.recurring([request._replace(values=v)])[0] for v in parts])

    def to_draw_from(self, request: Request, along: Sequence[Request]) -> Array:
        """Return one shot. It is not mitigated, since mitigation corrects only averages."""
        if not self._cache.covers(needs := self._needs([request], 1, plain=True)):
            self._refill({**self._needs(along, 0, plain=True), **needs}, 1, calibrate=False)
        return self._draw(request, Form.PLAIN, 1)

    def expect(self, requests: Sequence[Request], times: float, along: Sequence[Request]) -> None:
        """Fetch shots ahead, but at most one job's worth, since noise may change the episodes."""
        wanted = self._needs(requests, times)
        for key, rows in self._needs(along, 0).items():
            wanted[key].update(rows)
        ample = {
            key: {row: (n + math.sqrt(n) + 1) * self.shots for row, n in rows.items()}
            for key, rows in wanted.items()
        }
        if total := sum(sum(rows.values()) for rows in ample.values()):
            share = min(1, MOST_SPARE / total)
            self._fetch({s: {r: n * share for r, n in rows.items()} for s, rows in ample.items()})

    def _needs(
        self, requests: Sequence[Request], each: float, plain: bool = False
    ) -> dict[CacheKey, Any]:
        """Count the shots that the requests need in each form, at `each` for a row."""
        needs: dict[CacheKey, Any] = defaultdict(Counter)
        for request in requests:
            rows = {row: count * each for row, count in Counter(_keys(request)).items()}
            for form in [Form.PLAIN] if plain else self.forms:
                needs[self.logical(request), form].update(rows)
        return needs

    def _refill(self, needs: Shots, shots: int, calibrate: bool = True) -> None:
        """Make sure that the cache covers `needs`. A decision takes so many `shots`."""
        self._cache.evict()
        if not self._cache.covers(needs):
            self._fetch(self._cache.order(needs, shots), calibrate)

    def _fetch(self, orders: Shots, calibrate: bool = True) -> None:
        """Take the ordered shots in blocks of one size, and put them in the cache."""
        sizes = [size for rows in orders.values() for size in rows.values()]
        # Rounding up to whole blocks then adds about a sixth.
        block = min(self.largest_block, math.ceil(sum(sizes) / len(sizes) / 3))
        blocks = [np.ceil(np.divide([*r.values()], block)).astype(int) for r in orders.values()]
        pubs = [
            Pub(*key, np.repeat([np.frombuffer(row) for row in rows], each, axis=0), True)
            for (key, rows), each in zip(orders.items(), blocks, strict=True)
        ]
        found = self._send(pubs, block, calibrate)
        for (key, rows), each, counts in zip(orders.items(), blocks, found, strict=True):
            for row, total in zip(rows, np.add.reduceat(counts, each.cumsum() - each), strict=True):
                self._cache.add(key, row, total)

    def _draw(self, request: Request, form: Form, shots: int) -> Array:
        self.latest = self.logical(request)
        return self._cache.draw((self.latest, form), _keys(request), shots, self.rng)

    def _send(self, pubs: list[Pub], block: int, calibrate: bool = True) -> list[Array]:
        """Run the pubs in as few jobs as hold them, and return each one's counts.

        Readout errors drift, so mitigation measures them again each time.
        """
        for pub in pubs:
            self.latest = pub.logical
            if max(map(len, pub.logical.groups)) > MAX_READ_QUBITS:
                raise InputError(
                    f"A decision would read {len(pub.logical.qubits)} qubits, and backend="
                    f"{self.name} reads at most {MAX_READ_QUBITS}. Use backend=exact."
                )
        rows = min(_MOST_CALIBRATION_BLOCKS, math.ceil(CALIBRATION_SHOTS / block))
        checked = dict.fromkeys(
            p.logical for p in pubs if calibrate and self.mitigation == "readout"
        )
        everything = pubs + [
            Pub(logical, form, np.empty((rows, 0)), True)
            for logical in checked
            for form in (Form.ZEROS, Form.ONES)
        ]
        parts: list[list[Array]] = [[] for _ in everything]
        for job in self._jobs(everything, block):
            check_time()
            for place, counts in zip(job, self.job([*job.values()], block), strict=True):
                parts[place].append(counts)
                self.book(len(counts), block)
        found = [np.concatenate(each) for each in parts]
        totals = (counts.sum(axis=0) for counts in found[len(pubs) :])
        for logical in checked:
            zeros, ones = (by_group(next(totals), logical.groups) for _ in range(2))
            self._cache.inverses[logical.digest] = np.vstack([*map(readout_inverses, zeros, ones)])
        return found[: len(pubs)]

    def _jobs(self, pubs: list[Pub], block: int) -> Iterator[dict[int, Pub]]:
        """Yield jobs within the limits on shots and instructions. One on record is left whole."""
        for job in _in_jobs(dict(enumerate(pubs)), SHOTS_PER_JOB // block, lambda _: 1):
            if self.was_sent([*job.values()], block):
                yield job
            else:
                yield from _in_jobs(job, INSTRUCTIONS_PER_JOB, self.instructions_of_row)

    def was_sent(self, pubs: list[Pub], shots: int) -> bool:
        """Tell whether `job` would find these pubs on record."""
        return False

    def instructions_of_row(self, pub: Pub) -> int:
        """Return what one row of a pub counts towards a job's limit on instructions."""
        return self._instructions(pub.logical, pub.form)

    def _count_instructions(self, logical: Logical, form: Form) -> int:
        """Round up to a power of two, so that a new calibration seldom cuts jobs elsewhere."""
        return 1 << instructions_per_qubit(self.transpiled(logical, form)).bit_length()

    def _mitigated(self, logical: Logical, counts: list[Array]) -> Array:
        """Combine the counts of a circuit's forms into probabilities [row, reading].

        Mitigation may leave some a little below 0. Clipping them would bias their averages.
        """
        groups, inverses = logical.groups, iter(self._cache.inverses.get(logical.digest, []))
        weighted = zip(self.forms.values(), counts, strict=True)
        # Each group has counted every shot.
        shares: Any = sum(w * each / (each.sum(1)[:, None] / len(groups)) for w, each in weighted)
        parts = zip(by_group(shares, groups), groups, strict=True)
        return np.hstack([apply_to_each_bit(p, islice(inverses, len(g))) for p, g in parts])

    def state(self) -> Data:
        return self._cache.stored().state()

    def restore(self, state: Data) -> None:
        stored = StoredShots()
        if state:
            stored.restore(state)
        self._cache = ShotCache(stored)


class IbmSizedJobs(SampledGates):
    """A backend whose jobs keep to the limits of IBM's devices."""

    max_qubits = 1024
    largest_block = IBM_BLOCK
    plans_ahead = True


def _keys(request: Request) -> list[bytes]:
    return [row.tobytes() for row in np.asarray(request.values, float)]


def _in_jobs(
    pubs: dict[int, Pub], limit: int, size_of_row: Callable[[Pub], int]
) -> Iterator[dict[int, Pub]]:
    """Yield jobs whose rows stay within `limit`, or that have only one row.

    A job maps each pub's place to the part of its rows that the job holds.
    """
    job, room = dict[int, Pub](), limit
    for place, pub in pubs.items():
        values, size = pub.values, size_of_row(pub)
        while len(values):
            if job and room < size:
                yield job
                job, room = {}, limit
            rows = max(1, room // size)
            job[place], values = pub._replace(values=values[:rows]), values[rows:]
            room -= size * len(job[place].values)
    if job:
        yield job
