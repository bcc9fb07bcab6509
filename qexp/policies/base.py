"""The protocol of the policy group. `capabilities` holds what optimizers ask of a policy."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from qexp.backends.base import Backend
from qexp.backends.requests import Request
from qexp.core.arrays import Array, Data
from qexp.core.component import Component
from qexp.core.errors import InputError
from qexp.encodings.base import Encoding
from qexp.envs.playing.masks import first_allowed, read_mask
from qexp.envs.spaces.space import Space
from qexp.envs.tables.pruning import pruned
from qexp.envs.task import Task
from qexp.evaluation.candidates import Candidates, Deciders
from qexp.evaluation.head import ActionHead


class Policy(Component, ABC):
    """What is learned: a way from features to an action."""

    #: What `size` counts.
    size_unit: ClassVar[str] = "weights"
    #: Whether it can only pick from a list of actions, and not set continuous ones.
    finite_choice: ClassVar[bool] = True
    #: The longest list of actions that it can pick from, if it has a limit of its own.
    most_actions: ClassVar[int | None] = None
    #: Whether every run is given the picture of `draw`, and not only `qexp explain`.
    always_drawn: ClassVar[bool] = False

    def finds_best_action(self, space: Space) -> bool:
        """Whether it can tell its best action in `space` without a list of them."""
        return False

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        """Take starting values. Raise InputError for settings that cannot work."""
        self.encoding, self.space = encoding, encoding.space
        self.head = ActionHead(self.space)
        if self.most_actions and len(self.space.actions) > self.most_actions:
            raise InputError(
                f"policy={self.name} chooses among at most {self.most_actions} actions, and this "
                f"env has {len(self.space.actions):,}. Use policy=vqc, policy=mlp or policy=dqn."
            )

    def attach(self, backend: Backend) -> None:
        """Run the quantum part on `backend` from now on. Raise InputError if it cannot."""
        self.backend = backend

    def move_to(self, space: Space) -> bool:
        """Act in another `space` from now on, if the same weights can. Returns whether they can."""
        return False

    def remeasure(self) -> None:
        """The backend is another than the one that it trained on."""

    @abstractmethod
    def decide(self, features: Array) -> Array:
        """For each row of features, an index into `space.actions`, or else a row of controls.

        It must repeat, and use no backend.
        """

    def decide_on_backend(self, features: Array) -> Array:
        """The same through the backend, as the final test does it."""
        return self.decide(features)

    def requests(self, features: Array) -> list[Request]:
        """The recurring circuits that `decide_on_backend` would run, which can be fetched ahead."""
        return []

    def as_candidates(self) -> Candidates:
        """This policy alone, as `decide` has it."""
        return Deciders([(self.decide, self.preferences)])

    def as_written(self) -> Candidates | None:
        """What `describe` says, if following that to the letter is another policy."""
        return None

    def action_values(self, features: Array) -> Array | None:
        """Estimated returns [observation, action], where the policy has them."""
        return None

    def preferences(self, features: Array) -> Array | None:
        """Ranks the actions for when a mask forbids the chosen one. None: the first allowed."""
        return self.action_values(features)

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """The action for one raw Gymnasium observation, as the env's `step` takes it.

        For a table's row, that is an index into `space.actions`, or an array of one number.
        `action_mask` has a truth value for each action, or is the `info` that may hold one.
        Without one, a Dict observation's own `action_mask` is followed.
        """
        features = self.read(observation)
        decided = self.decide(features)
        try:
            mask = read_mask(observation, action_mask, self.space)
        except ValueError as error:
            raise InputError(f"This is an action mask that {error}.") from None
        if mask is not None:
            decided = first_allowed(decided, mask[None], self.preferences(features))
        return self.space.env_actions(decided)[0]

    def read(self, observation: Any) -> Array:
        try:
            return self.space.read_checked(observation, self.uses() if self.space.table else None)
        except (ValueError, TypeError, LookupError) as error:
            names = ", ".join(feature.name for feature in self.space.features)
            if self.space.is_tabular:
                raise InputError(
                    f"This is not a row of the policy's table: {error}. Pass a dict or a pandas "
                    f"row, or a list in this order: {names}."
                ) from error
            relation = "is one integer for" if self.space.packed else "holds"
            raise InputError(
                f"{observation!r:.80} is not an observation of this env ({error}). Pass what "
                f"env.step returns, which {relation}: {names}."
            ) from error

    def uses(self) -> dict[int, set[int]] | None:
        """The features that decisions depend on, each with the categories that they name.

        None: all of them. A table's other cells are left out of what is stored.
        """
        return None

    @property
    def stored_space(self) -> Space:
        """`space` as files hold it."""
        return pruned(self.space, self.uses() if self.space.table else None)

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    def circuit_width(self) -> int | None:
        """The qubits of its circuit, if it has one."""
        return None

    @property
    def decision_seconds(self) -> float:
        """About how long a decision takes, where that is known to weigh on a budget of seconds."""
        return 0

    @abstractmethod
    def parameters(self) -> Data:
        """All that has been learned, as numbers, lists and arrays."""

    @abstractmethod
    def load(self, parameters: Data) -> None:
        """Take back what `parameters` gave. Arrays may have become lists."""

    def metrics(self) -> dict[str, float]:
        """Numbers of its own for each row of the run's metrics."""
        return {}

    def describe(self) -> list[str]:
        """Lines for the closing summary."""
        return []

    def reading_guide(self) -> list[str]:
        """What a reader must know to take `describe` the right way."""
        return []

    def explain(self, task: Task) -> list[str]:
        """A heading and lines that open `qexp explain`."""
        lines = self.describe()
        return ["Rules:", *lines] if lines else []

    def explain_decision(self, features: Array) -> list[str]:
        """What leads to the decision for one row of features."""
        values = self.action_values(features)
        pairs = () if values is None else zip(self.space.actions, values[0], strict=True)
        return [f"{name}: value {value:.4g}" for name, value in pairs]

    def draw(self, folder: Path) -> Path | None:
        """Put a picture of the policy's inside into `folder`, and give its path."""
        return None

    def exports(self) -> dict[str, str | bytes]:
        """Files for other tools, by name, that `qexp export` writes beside policy.py."""
        return {}

    def source(self) -> str:
        """Standard-library Python that defines `decide(features)`, and any `preferences`."""
        raise InputError(f"policy={self.name} cannot be exported. Give it a `source` method.")
