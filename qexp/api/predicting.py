"""A policy that was trained on a dataset, applied to new rows."""

from typing import Any

from qexp.api.shown import short
from qexp.config.overrides import values
from qexp.core.errors import InputError
from qexp.experiment.datasets.predict import Predictions
from qexp.runs.migrations.datasets import ran_on_dataset
from qexp.runs.stored import StoredRun


def predictions(run: StoredRun, rows: Any, overrides: list[str]) -> Predictions:
    """Predict a label for each row. The overrides say how a file of rows is written."""
    if not ran_on_dataset(run.config):
        raise InputError(
            f"predict is for runs with env=csv, which {short(run.path)} is not. For its "
            "decisions, use qexp export, qexp explain --observation or run.policy.act."
        )
    notation = {key.removeprefix("env."): str(value) for key, value in values(overrides).items()}
    return Predictions(run, rows, notation)
