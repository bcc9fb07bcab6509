"""Search spaces: checking them, drawing from them and listing their points."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import field
from typing import Annotated, Any, Literal

from optuna import Trial
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import BeforeValidator, Field

from qexp.config.overrides import parse, written
from qexp.core.arrays import Data
from qexp.core.component import Positive, Settings, configurable
from qexp.core.errors import InputError

AnyCase = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)


@configurable
class Dimension(Settings):
    """The values that one key may take."""

    type: Annotated[Literal["int", "float", "choice"], AnyCase]
    low: float | None = None
    high: float | None = None
    step: Positive | None = None
    log: bool = False
    choices: Annotated[list[Any], Field(max_length=1000)] | None = None
    #: Earlier keys, each with the value or values for which this one is drawn.
    when: dict[str, Any] = field(default_factory=dict)

    def distribution(self) -> BaseDistribution:
        """Return Optuna's form of these values, or raise ValueError if the keys do not agree."""
        if self.type == "choice":
            if not self.choices or (self.low, self.high, self.step) != (None,) * 3:
                raise ValueError("a choice takes a list of choices, and no range")
            # Optuna stores only plain values, so a list travels as its override text.
            labels = [written(c) if isinstance(c, list | dict) else c for c in self.choices]
            return CategoricalDistribution(labels)
        if self.low is None or self.high is None or self.choices is not None:
            raise ValueError(f"type {self.type} takes low and high, and no choices")
        if self.type == "float":
            return FloatDistribution(self.low, self.high, self.log, self.step)
        low, high, step = self.low, self.high, self.step or 1
        if low % 1 or high % 1 or step % 1:
            raise ValueError("type int takes whole numbers")
        return IntDistribution(int(low), int(high), self.log, int(step))

    def draw(self, trial: Trial, key: str) -> Any:
        """Let a trial suggest a value."""
        kind = vars(self.distribution())
        if self.choices:
            return self.choices[kind["choices"].index(trial.suggest_categorical(key, **kind))]
        suggest = trial.suggest_int if self.type == "int" else trial.suggest_float
        return suggest(key, **kind)

    def probe_values(self) -> list[Any]:
        """List the values that stand for the whole dimension in a check.

        The first two of a range differ by one step, which catches values that fail between the
        ends, such as the odd population sizes that CHC refuses.
        """
        if self.choices:
            return self.choices
        kind = vars(self.distribution())
        return [kind["low"], min(kind["high"], kind["low"] + (kind["step"] or 0)), kind["high"]]

    def point_count(self) -> int | None:
        """Count the values. A continuous range gives None."""
        if self.choices:
            return len(self.choices)
        kind = vars(self.distribution())
        return round((kind["high"] - kind["low"]) / kind["step"]) + 1 if kind["step"] else None

    def conditions(self) -> dict[str, list[Any]]:
        """Return `when` with a list of values for each key."""
        return {k: v if isinstance(v, list) else [v] for k, v in self.when.items()}

    def applies(self, drawn: Data) -> bool:
        """Tell whether this key is drawn, given the earlier keys' values."""
        return all(k in drawn and drawn[k] in allowed for k, allowed in self.conditions().items())


def _require_mapping(dimension: object) -> object:
    """Refuse a bare list, which could be a range or choices."""
    if not isinstance(dimension, dict):
        raise ValueError("write {type: choice, choices: [...]} or {type: float, low: 0, high: 1}")
    return dimension


SearchSpace = dict[str, Annotated[Dimension, BeforeValidator(_require_mapping)]]


def check_space(space: SearchSpace) -> None:
    """Raise InputError for a key that cannot be searched, or whose values cannot be drawn."""
    for position, (key, dimension) in enumerate(space.items()):
        try:
            # This checks the key's syntax.
            parse(f"{key}=0")
            if key == "seed" or key.startswith(("hydra", "sweep")):
                raise ValueError("the study sets this key itself")
            dimension.distribution()
            for parent, allowed in dimension.conditions().items():
                if parent not in itertools.islice(space, position):
                    raise ValueError(f"`when` names {parent}, which must be an earlier key")
                choices = space[parent].choices
                if choices and any(value not in choices for value in allowed):
                    raise ValueError(f"`when` names a value that {parent} never takes")
        except ValueError as error:
            raise InputError(f"sweep.space.{key}: {str(error).rstrip('.')}.") from None


def _setting(space: SearchSpace, pick: Callable[[Dimension, str], Any]) -> list[str]:
    """Pick a value for each key that applies, in their order, and write them as overrides."""
    drawn: Data = {}
    for key, dimension in space.items():
        if dimension.applies(drawn):
            drawn[key] = pick(dimension, key)
    return [f"{key}={written(value)}" for key, value in drawn.items()]


def draw(space: SearchSpace, trial: Trial) -> list[str]:
    """Let a trial suggest a setting, and return its overrides."""
    return _setting(space, lambda dimension, key: dimension.draw(trial, key))


def probes(space: SearchSpace) -> list[list[str]]:
    """List the overrides of the points that are checked before a study begins.

    Between them they take every choice, and both ends of every range.
    """

    def with_its_conditions(key: str, value: Any) -> Data:
        forced: Data = {}
        for parent, allowed in space[key].conditions().items():
            forced |= with_its_conditions(parent, allowed[0])
        return forced | {key: value}

    def probe(forced: Data) -> list[str]:
        return _setting(space, lambda dimension, key: forced.get(key, dimension.probe_values()[0]))

    found = (
        probe(with_its_conditions(key, value))
        for key in space
        for value in space[key].probe_values()
    )
    return list({tuple(each): each for each in found}.values())


def grid(space: SearchSpace, chosen: Data | None = None) -> Iterator[Data]:
    """Yield every point of the space, as Optuna's parameters.

    Args:
        space: The keys that are still to be chosen.
        chosen: The values of the earlier keys, on which `when` may depend.
    """
    if not space:
        yield {}
        return
    (key, dimension), *rest = space.items()
    if not dimension.applies(chosen := chosen or {}):
        yield from grid(dict(rest), chosen)
        return
    kind = vars(dimension.distribution())
    steps = range(dimension.point_count() or 0)
    labels = kind.get("choices") or [round(kind["low"] + i * kind["step"], 12) for i in steps]
    # Optuna knows a list by its label, and `when` by its value.
    for label, value in zip(labels, dimension.choices or labels, strict=True):
        for point in grid(dict(rest), chosen | {key: value}):
            yield {key: label} | point
