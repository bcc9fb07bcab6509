"""The scores of a classification or a regression on a dataset's test rows."""

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.intervals import interval
from qexp.envs.playing.rows import Rows
from qexp.envs.spaces.space import Space


def scores_on_rows(rows: Rows, returns: Array, test_groups: Array) -> Data:
    """Return the scores of a classification or a regression, from each test row's return."""
    groups = np.unique(test_groups, return_inverse=True)[1]
    labels = rows.labels[rows.edges[2] :]
    if rows.numeric:
        return _regression_scores(labels, (1 - returns) * rows.variances[-1], groups)
    return _class_scores(labels, returns, groups)


def _class_scores(labels: Array, returns: Array, groups: Array) -> Data:
    sizes, counts, right = np.bincount(groups), np.bincount(labels), np.bincount(labels, returns)
    test: Data = {
        "majority_share": float(counts.max() / len(labels)),
        "balanced_accuracy": float(np.mean(right[counts > 0] / counts[counts > 0])),
    }
    if sizes.max() > 1:
        # Copies of a row are one trial, so the interval is that of Kish's effective number.
        trials = round(len(labels) ** 2 / (sizes**2).sum())
        accuracy = float(returns.mean())
        ends = interval(1.0 * (np.arange(trials) < round(accuracy * trials)), 0, 1)
        test["ci95"] = [min(*ends, accuracy), max(*ends, accuracy)]
    return test


def _errors(squared_errors: Array, labels: Array) -> Data:
    error = float(squared_errors.mean())
    return {
        "r2": 1 - error / float(labels.var()) if np.ptp(labels) else None,
        "rmse": error**0.5,
        "mae": float(np.sqrt(squared_errors).mean()),
    }


def _regression_scores(labels: Array, squared: Array, groups: Array) -> Data:
    from scipy.special import stdtrit

    trials = groups.max() + 1
    test = _errors(squared, labels) | {"ci95": None}
    if test["r2"] is not None and trials > 2 and squared.any():
        # The delta method for the logarithm of 1 - R^2, with copies of a row as one trial.
        deviations = (labels - labels.mean()) ** 2
        shares = np.bincount(groups, squared / squared.sum() - deviations / deviations.sum())
        margin = stdtrit(trials - 1, 0.975) * np.sqrt((shares**2).sum() * trials / (trials - 1))
        test["ci95"] = [1 - (1 - test["r2"]) * float(np.exp(side * margin)) for side in (1, -1)]
    return test


def regression_baselines(rows: Rows, space: Space) -> Data:
    """Score the mean and a linear model, both fitted to the training and validation rows."""
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    (known, new), (answers, labels) = (
        np.split(each, [rows.edges[2]]) for each in (rows.features, rows.labels)
    )
    categories = [bool(feature.labels) for feature in space.features]
    inputs = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), categories), remainder=StandardScaler()
    )
    # So slight a penalty only settles columns that repeat each other.
    linear = make_pipeline(inputs, Ridge(1e-3, tol=1e-8)).fit(known, answers).predict(new)
    guesses = {"mean": answers.mean(), "linear": linear}
    return {name: _errors((guess - labels) ** 2, labels) for name, guess in guesses.items()}
