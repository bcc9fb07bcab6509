"""A run folder, opened for reading."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from qexp.core.arrays import Data
from qexp.core.errors import InputError

if TYPE_CHECKING:
    from qexp.core.results import FinishedResult, Result
    from qexp.policies.base import Policy


class StoredRun:
    """A run folder, of which each file is read on first use.

    Args:
        path: The folder.
        trust: Whether its policy may import classes from outside qexp.

    Raises:
        InputError: The folder holds no run. Reading a damaged file raises it too.
    """

    def __init__(self, path: Path, trust: bool = False) -> None:
        from qexp.runs.folder import RunFolder

        self.path = path.expanduser().absolute()
        self._folder, self._trust = RunFolder(self.path), trust
        if not self._folder.holds_run:
            raise InputError(
                f"{path} is not a run folder: it has no result.json or config.yaml. "
                "Give the folder that qexp printed when the run ended."
            )

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def checked(self) -> Self:
        """Read the result and the policy now, so that a damaged folder fails at once."""
        if self.record.status == "finished":
            _ = self.policy
        return self

    @cached_property
    def config(self) -> Data:
        """Every key of the run with its value, as nested dicts."""
        return self._folder.read_config()

    @cached_property
    def result(self) -> Data:
        """The status, the scores and the cost, as result.json has them."""
        return self._folder.read_result()

    @property
    def record(self) -> "Result":
        """`result` as a typed record, which is a `FinishedResult` if the run finished."""
        from qexp.core.results import record_of

        return record_of(self.result)

    @property
    def finished_record(self) -> "FinishedResult":
        """`record`, for a caller who knows that the run finished."""
        return cast("FinishedResult", self.record)

    @cached_property
    def metrics(self) -> list[Data]:
        """The learning curve, as a dict for each row of metrics.jsonl."""
        return self._folder.read_metrics()

    @cached_property
    def policy(self) -> "Policy":
        """The trained policy. If its rules.txt was edited, it follows the edit."""
        from qexp.runs.policy_file import read_policy

        return read_policy(self._folder.policy, self._trust)

    def trained_rules(self) -> list[str]:
        """Describe the policy as training left it, before any edit of rules.txt."""
        from qexp.runs.policy_file import read_without_rules

        return read_without_rules(self._folder.policy, self._trust).describe()
