"""Acting on formulas: a list or its circuit picks the rule, and plain arithmetic does the rest."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel, uncached, vector_kernel
from qexp.core.lanes import ACT, ONE, at
from qexp.core.program import Program
from qexp.evaluation.candidates import Candidates
from qexp.rules.formulas.formula import Scales

# The compiled form's integers begin with these. The rows of the rules' scores follow, and then the
# chooser's own integers. Its reals are the chooser's and then the table.
_REALS, _FEATURES, _CONTROLS, _WORK_ROW, _RULES, _HEADER = range(6)
#: Its scratch rows, counted from `_WORK_ROW`.
_SUM, _LEADING, _OUTPUTS = range(3)


@kernel
def _values(tables: Array, owners: Array, rules: Array, features: Array) -> Array:
    """Return the values [row, control], summed in the order in which a formula is written."""
    values = np.empty((len(features), tables.shape[2]))
    for row in range(len(features)):
        for control in range(tables.shape[2]):
            numbers = tables[owners[row], rules[row], control]
            total = numbers[0]
            for index in range(features.shape[1]):
                total += numbers[1 + index] * features[row, index]
            values[row, control] = total
    return values


def _conclude(
    block: Array, lanes: int, first: int, scratch: int, integers: Array, table: Array
) -> None:
    """Give each lane the values of the rule with the highest score. A tie goes to the first."""
    features, work = integers[_FEATURES], scratch + integers[_WORK_ROW]
    total, leading, place = work + _SUM, work + _LEADING, 0
    for i in range(lanes):
        block[at(leading, i)] = -ONE
    for rule in range(integers[_RULES]):
        score = scratch + integers[_HEADER + rule]
        for output in range(work + _OUTPUTS, work + _OUTPUTS + integers[_CONTROLS]):
            for i in range(lanes):
                block[at(total, i)] = table[place]
            for index in range(features):
                weight = table[place + 1 + index]
                if weight != 0:
                    for i in range(lanes):
                        block[at(total, i)] += weight * block[at(first + index, i)]
            place += 1 + features
            for i in range(lanes):
                new, old = block[at(total, i)], block[at(output, i)]
                block[at(output, i)] = new if block[at(score, i)] > block[at(leading, i)] else old
        for i in range(lanes):
            block[at(leading, i)] = max(block[at(leading, i)], block[at(score, i)])


@functools.cache
def _act_after(choose: Callable[..., None]) -> Callable[..., None]:
    """Return a compiled function that runs `choose`, and then the chosen rule's formulas."""
    conclude = vector_kernel(_conclude, ACT)

    def act(
        block: Array, lanes: int, first: int, scratch: int, integers: Array, reals: Array
    ) -> None:
        own, table_start = integers[_HEADER + integers[_RULES] :], integers[_REALS]
        choose(block, lanes, first, scratch, own, reals[:table_start])
        conclude(block, lanes, first, scratch, integers, reals[table_start:])

    return uncached(act, ACT, counted=False)


@dataclass(frozen=True)
class FormulaLists(Candidates):
    """Candidates whose rules conclude with formulas.

    `choosers` decide which rule applies, and `tables` [candidate, rule, control, number] hold the
    coefficients of each rule's formulas.
    """

    choosers: Candidates
    tables: Array
    scales: Scales

    def __post_init__(self) -> None:
        vars(self).update(portable=self.choosers.portable, shares_jobs=self.choosers.shares_jobs)

    def __len__(self) -> int:
        return len(self.tables)

    def take(self, which: Array) -> "FormulaLists":
        return FormulaLists(self.choosers.take(which), self.tables[which], self.scales)

    def _concluded(self, amounts: Array, owners: Array, rules: Array) -> Array:
        """Return the clipped values [row, control], given each row's candidate and rule."""
        values = _values(self.tables, owners.astype(np.int64), rules.astype(np.int64), amounts)
        clipped: Array = np.minimum(np.maximum(values, self.scales.lows), self.scales.highs)
        return clipped

    def decide(self, features: Array) -> Array:
        amounts, chosen = self.scales.amounts(features), enumerate(self.choosers.decide(features))
        return np.array([self._concluded(amounts, np.full(len(r), own), r) for own, r in chosen])

    def decide_own(self, features: Array, owners: Array) -> Array:
        rules = self.choosers.decide_own(features, owners)
        return self._concluded(self.scales.amounts(features), owners, rules)

    def identities(self) -> Sequence[Hashable] | None:
        if (lists := self.choosers.identities()) is None:
            return None
        digests = (
            hashlib.blake2b(table.tobytes(), digest_size=8).digest() for table in self.tables
        )
        return list(map(hash, zip(lists, map(int.from_bytes, digests), strict=True)))

    def book(self, decisions: int) -> None:
        self.choosers.book(decisions)

    def program(self) -> Program | None:
        if (choosing := self.choosers.program()) is None:
            return None
        # The action head takes -1 and 1 for a control's bounds.
        tables = self.tables / self.scales.gains[:, None]
        tables[..., 0] -= self.scales.middles / self.scales.gains
        controls, features, each = tables.shape[2], tables.shape[3] - 1, []
        parts = zip(choosing.spans.tolist(), choosing.outputs, tables, strict=True)
        for (first, end, first_real, end_real, rows), scores, table in parts:
            header = end_real - first_real, features, controls, rows, len(scores)
            integers = np.concatenate([header, scores, choosing.integers[first:end]])
            reals = np.append(choosing.reals[first_real:end_real], table[: len(scores)])
            each.append((integers, reals, rows + _OUTPUTS + controls))
        program = Program.of_each(_act_after(choosing.act), each, controls)
        return dataclasses.replace(program, book=choosing.book)
