"""A run, and all that can be done with it. Methods import what they need, so loading is quick."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from qexp.api.own import EnvMaker, Own, OwnTeacher
from qexp.api.shown import Explanation, as_html, short, tidy_warnings
from qexp.api.words import Folder, Overrides, path_of, words_of
from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.given import giving, name_and_digest
from qexp.core.locations import use_import_folder
from qexp.runs.stored import StoredRun

if TYPE_CHECKING:
    import pandas

    from qexp.api.evaluating import Retest
    from qexp.api.progress import Callback
    from qexp.experiment.datasets.predict import Predictions


def load(
    folder: Folder,
    *,
    env: "EnvMaker | None" = None,
    trust: bool = False,
    config_dir: Folder | None = None,
) -> "Run":
    """Open a run folder.

    Args:
        folder: The folder that qexp printed when the run ended.
        env: The run's env again, if it was given in Python. Only what plays episodes needs it.
        trust: Whether a run may import code from outside qexp, and read the environment variables
            that its config names.
        config_dir: A folder with your own options, and the Python files that they name.

    Returns:
        The run. Its result and its policy have been read and checked.

    Raises:
        InputError: If the folder holds no run, a file is damaged, or the policy needs `trust`.
    """
    return Run(Path(folder), trust, path_of(config_dir), Own(env)).checked()


def find(*folders: Folder, trust: bool = False, config_dir: Folder | None = None) -> list["Run"]:
    """Find the runs under some folders.

    Args:
        folders: The folders to search, at any depth. A run folder stands for itself.
        trust: Whether a run may import code from outside qexp, and read the environment variables
            that its config names.
        config_dir: A folder with your own options, and the Python files that they name.

    Returns:
        Each run once, in the order of their folders, with 2 before 10. Teachers and earlier results
        are left out. A run's files are read on first use.

    Raises:
        InputError: If one of the folders holds no run.
    """
    from qexp.runs.finding import runs_in

    return [Run(path, trust, path_of(config_dir)) for path in runs_in(list(map(Path, folders)))]


class Run(StoredRun):
    """A run folder, as `run`, `load` and `find` return it. It can be used wherever a path can.

    Attributes:
        path: The folder.
        config: Every key with the value that the run had.
        result: The scores and the costs, as result.json holds them.
        metrics: The learning curve, as a list of rows.
        policy: The trained policy. Its `act` takes a raw observation.
    """

    def __init__(
        self,
        path: Path,
        trust: bool = False,
        config_dir: Path | None = None,
        own: Own | None = None,
    ) -> None:
        use_import_folder(config_dir)
        super().__init__(path, trust)
        self._config_dir, self._own = config_dir.absolute() if config_dir else None, own or Own()

    def __fspath__(self) -> str:
        return str(self.path)

    def summary(self) -> str:
        """Describe the run.

        Returns:
            The policy, its score and its cost, as the command line prints them.
        """
        from qexp.api.summary import summary_lines

        flags = ["--trust"] if self._trust else []
        if self._config_dir:
            flags += ["--config-dir", short(self._config_dir)]
        return "\n".join(summary_lines(self, flags))

    def _repr_html_(self) -> str:
        from qexp.pictures.run import curve_picture

        pictures = []
        if self.record.status == "finished" and self.metrics:
            pictures.append(curve_picture(self.finished_record, self.metrics))
        return as_html(self.summary(), pictures)

    @tidy_warnings()
    def evaluate(self, overrides: Overrides = (), *, env: "EnvMaker | None" = None) -> Data:
        """Test the policy again, and save the result in the run's `evaluations/`.

        Args:
            overrides: Changes to `backend`, `env`, `evaluation`, `seed` or `logger`, in the forms
                that `qexp.run` takes.
            env: A function or a class that makes the env to test on, in place of the run's.

        Returns:
            The dict that was saved. Its `test` holds the scores, and its `cost` what the test took.

        Raises:
            InputError: If another key is changed, or the policy does not fit the env or the
                backend.
            QexpError: If a device's budget ran out. The same call with a larger one continues the
                test.
        """
        with self._testing(overrides, env) as test:
            return test.evaluate()[1]

    def estimate(self, overrides: Overrides = (), *, env: "EnvMaker | None" = None) -> Data:
        """Estimate what `evaluate` would take on a quantum device. Nothing is sent.

        Args:
            overrides: As for `evaluate`.
            env: As for `evaluate`.

        Returns:
            The counts, in the form that `qexp.estimate` gives.

        Raises:
            InputError: If `evaluate` would refuse these overrides.
        """
        with self._testing(overrides, env) as test:
            return test.estimate()

    @contextlib.contextmanager
    def _testing(self, overrides: Overrides, env: "EnvMaker | None") -> Iterator["Retest"]:
        """Prepare a test, with any given env at hand."""
        from qexp.api.evaluating import Retest

        own, stored = self._own if env is None else Own(env), self.config["env"].get("id")
        words = words_of(overrides)
        is_named = any(word.startswith(("env=", "env.id=")) for word in words)
        if own.env_reference not in (None, stored) and not is_named:
            words = own.env_words(choose=not name_and_digest(stored)) + words
        with giving(own.things):
            yield Retest(self.path, words, self._trust, self._config_dir)

    @tidy_warnings()
    def resume(
        self,
        overrides: Overrides = (),
        *,
        env: "EnvMaker | None" = None,
        teacher: OwnTeacher | None = None,
        callback: "Callback | None" = None,
        progress: bool | None = None,
    ) -> Self:
        """Continue a run that was stopped or, with a larger limit, train a finished one further.

        Args:
            overrides: New values for `optimizer.iterations`, `budget`, `logger`,
                `checkpoint_seconds` or the backend's budgets.
            env: The env again, if it was given in Python and not yet to `load`.
            teacher: The teacher again, if it was given in Python.
            callback: As for `qexp.run`.
            progress: As for `qexp.run`.

        Returns:
            This run, which now shows the new result, metrics and policy.

        Raises:
            InputError: If another key is changed, or the run is being trained elsewhere.
            QexpError: If the run was stopped again.
        """
        from qexp.api.resuming import resume_run

        try:
            with self._as_trained_on(env, teacher):
                resume_run(
                    self.path,
                    words_of(overrides),
                    self._trust,
                    self._config_dir,
                    progress,
                    callback,
                )
        finally:
            for name in ("config", "result", "metrics", "policy"):
                vars(self).pop(name, None)
        return self

    def _as_trained_on(
        self, env: "EnvMaker | None", teacher: OwnTeacher | None = None
    ) -> contextlib.AbstractContextManager[None]:
        """Let a given env stand in for the stored one. A difference is noticed as any edit is."""
        own, stored = self._own if env is None else Own(env), self.config["env"].get("id")
        if own.env_reference and not name_and_digest(stored):
            raise InputError(f"{short(self.path)} has an env of its own, {stored}. Drop env=.")
        if teacher is not None and not name_and_digest(self.config["optimizer"].get("teacher")):
            raise InputError(f"{short(self.path)} was given no teacher in Python. Drop teacher=.")
        return giving(self._own.things | own.things | Own(teacher=teacher).things)

    @tidy_warnings()
    def explain(self, observation: Any = None, *, env: "EnvMaker | None" = None) -> Explanation:
        """Explain the policy in words and pictures, which are saved in the run's folder.

        Args:
            observation: A raw observation. If given, the decision for it is explained too.
            env: The env again, if it was given in Python and not yet to `load`.

        Returns:
            An object with the `text` and the `files` that were written. A notebook shows both.

        Raises:
            InputError: If the observation does not fit the env, or the env is needed and not given.
        """
        from qexp.experiment.retest import explained_task, join_log
        from qexp.explain.report import explain

        with self._as_trained_on(env):
            fresh = StoredRun(self.path, self._trust)
            text, files = explain(fresh, explained_task(fresh, self._trust), observation)
        join_log(self.config, self.path, self._trust, {}, files)
        return Explanation(text, files)

    @tidy_warnings()
    def export(self) -> list[Path]:
        """Write the policy as plain Python, and as OpenQASM, QPY or a dimod model if it has one.

        Returns:
            The files that were written.

        Raises:
            InputError: If the run has no policy yet, or its policy cannot be exported.
        """
        from qexp.runs.export import export

        return export(StoredRun(self.path, self._trust))

    @tidy_warnings()
    def predict(
        self,
        rows: "Folder | pandas.DataFrame | Sequence[Mapping[str, Any]]",
        overrides: Overrides = (),
    ) -> "pandas.DataFrame":
        """Apply a policy that was trained on a dataset to new rows.

        Args:
            rows: A CSV or .xlsx file, a DataFrame or a list of dicts. Columns are found by name.
            overrides: `env.decimal`, `env.date_order` or `env.sheet`, for how this file is written.

        Returns:
            The rows, with a last column `prediction`.

        Raises:
            InputError: If the run did not have `env=csv`, or a column that the policy uses is
                missing.
        """
        return predictions(self, rows, words_of(overrides)).as_frame()


def predictions(run: Run, rows: Any, overrides: list[str]) -> "Predictions":
    """Predict a label for each row. The overrides say how a file of rows is written."""
    from qexp.config.overrides import values
    from qexp.experiment.datasets.predict import Predictions
    from qexp.runs.migrations.datasets import ran_on_dataset

    if not ran_on_dataset(run.config):
        raise InputError(
            f"predict is for runs with env=csv, which {short(run.path)} is not. For its "
            "decisions, use qexp export, qexp explain --observation or run.policy.act."
        )
    notation = {key.removeprefix("env."): str(value) for key, value in values(overrides).items()}
    return Predictions(run, rows, notation)
