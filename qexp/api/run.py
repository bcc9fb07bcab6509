"""A run, and all that can be done with it. Methods import what they need, so loading is quick."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from qexp.api.own import EnvMaker, Own
from qexp.api.shown import Explanation, as_html, short, tidy_warnings
from qexp.api.words import Folder, Overrides, path_of, words_of
from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.given import name_and_digest
from qexp.core.locations import use_import_folder
from qexp.runs.stored import StoredRun

if TYPE_CHECKING:
    import pandas

    from qexp.api.progress import Callback
    from qexp.config.composer import Composer


def load(
    folder: Folder,
    *,
    env: "EnvMaker | None" = None,
    trust: bool = False,
    config_dir: Folder | None = None,
) -> "Run":
    """Open a run folder. With `trust`, it may import classes from `config_dir` or elsewhere.

    If the run's env was given in Python, all that plays episodes needs it again as `env`.
    """
    return Run(Path(folder), trust, path_of(config_dir), Own(env)).checked()


def find(*folders: Folder, trust: bool = False, config_dir: Folder | None = None) -> list["Run"]:
    """The runs under the folders, without their teachers."""
    from qexp.runs.finding import runs_in

    return [Run(path, trust, path_of(config_dir)) for path in runs_in(list(map(Path, folders)))]


class Run(StoredRun):
    """A run folder: its `config`, `result`, `metrics` and `policy`."""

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
        """The policy, its score and its cost, as the command line prints them."""
        from qexp.api.summary import summary_lines

        return "\n".join(summary_lines(self))

    def _repr_html_(self) -> str:
        from qexp.pictures.run import curve_picture

        if self.record.status == "finished" and self.metrics:
            return as_html(self.summary(), [curve_picture(self.finished_record, self.metrics)])
        return as_html(self.summary(), [])

    @tidy_warnings()
    def evaluate(self, overrides: Overrides = (), *, env: "EnvMaker | None" = None) -> Data:
        """Test the policy again, perhaps on another backend or `env`. The result is also saved."""
        from qexp.api.estimates import announce
        from qexp.config.evaluating import evaluate_with

        with self._testing(overrides, env) as test:
            return evaluate_with(*test, self._trust, before=announce)[1]

    def estimate(self, overrides: Overrides = (), *, env: "EnvMaker | None" = None) -> Data:
        from qexp.config.estimating import estimate_of_test

        with self._testing(overrides, env) as test:
            return estimate_of_test(*test, self._trust)[1]

    @contextlib.contextmanager
    def _testing(
        self, overrides: Overrides, env: "EnvMaker | None"
    ) -> Iterator[tuple["Composer", StoredRun, list[str]]]:
        """A test moves its policy to another backend, and so gets a copy of the run."""
        from qexp.config.composer import Composer

        own, stored = self._own if env is None else Own(env), self.config["env"].get("id")
        words = words_of(overrides)
        is_named = any(word.startswith(("env=", "env.id=")) for word in words)
        if own.env_reference not in (None, stored) and not is_named:
            words = [*own.env_words(), *words]
            if not name_and_digest(stored):
                words.insert(0, "env=gym")
        with own.at_hand():
            yield Composer(self._config_dir), StoredRun(self.path, self._trust), words

    @tidy_warnings()
    def resume(
        self,
        overrides: Overrides = (),
        *,
        env: "EnvMaker | None" = None,
        callback: "Callback | None" = None,
        progress: bool | None = None,
    ) -> Self:
        """Go on with a run that was stopped or, with a larger limit, train a finished one on."""
        from qexp.api.resuming import resume_run
        from qexp.config.composer import Composer

        composer, stored = Composer(self._config_dir), StoredRun(self.path, self._trust)
        try:
            with self._as_trained_on(env):
                resume_run(composer, stored, words_of(overrides), self._trust, progress, callback)
        finally:
            for name in ("config", "result", "metrics", "policy"):
                vars(self).pop(name, None)
        return self

    def _as_trained_on(self, env: "EnvMaker | None") -> contextlib.AbstractContextManager[None]:
        """A given env stands in for the stored one. If it differs, that is noticed as any edit."""
        own, stored = self._own if env is None else Own(env), self.config["env"].get("id")
        if own.env_reference and not name_and_digest(stored):
            raise InputError(f"{short(self.path)} has an env of its own, {stored}. Drop env=.")
        return own.at_hand()

    @tidy_warnings()
    def explain(self, observation: Any = None, *, env: "EnvMaker | None" = None) -> Explanation:
        """The policy in words and pictures. With a raw `observation`, also that one decision."""
        from qexp.experiment.retest import explained_task, join_log
        from qexp.explain.report import explain

        with self._as_trained_on(env):
            fresh = StoredRun(self.path, self._trust)
            text, files = explain(fresh, explained_task(fresh, self._trust), observation)
        join_log(self.config, self.path, self._trust, {}, files)
        return Explanation(text, files)

    @tidy_warnings()
    def export(self) -> list[Path]:
        """Write the policy as plain Python, and as OpenQASM, QPY or a dimod model."""
        from qexp.runs.export import export

        return export(StoredRun(self.path, self._trust))

    @tidy_warnings()
    def predict(
        self,
        rows: "Folder | pandas.DataFrame | Sequence[Mapping[str, Any]]",
        overrides: Overrides = (),
    ) -> "pandas.DataFrame":
        """For a run on a table: `rows`, from a file or not, with a last column `prediction`."""
        from qexp.api.predicting import predictions

        return predictions(self, rows, words_of(overrides)).as_frame()
