"""Moved."""

from qexp.core.arrays import Array, Data
from qexp.envs.task import Task


def table_scores(task: Task, returns: Array) -> tuple[Data, Data]:
    return task.test_scores(returns)
