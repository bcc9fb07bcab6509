"""What follows a table's policy from run to run: its schema, and the rows that it learned from."""

import dataclasses
import hashlib
import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qexp.core.component import build, validate
from qexp.core.documents import damaged, read_document, to_json
from qexp.core.errors import InputError, describe
from qexp.core.files import write_atomically
from qexp.core.given import name_and_digest
from qexp.core.notices import warn
from qexp.envs.playing.versions import name_changes
from qexp.envs.spaces.space import Schema, Space
from qexp.envs.tables.loading import Past
from qexp.envs.tables.seen_rows import SeenRows
from qexp.envs.tables.task import LabelledTable
from qexp.runs.checkpoint import read_checkpoint
from qexp.runs.folder import RunFolder, is_rules_file, run_of_rules
from qexp.runs.stored import StoredRun

MEMORY_FILE = "table.npz"
#: With other values for these, a run that starts from rules reads its table afresh.
_COLUMN_KEYS = ("label", "ignore", "categorical", "keep")


@dataclasses.dataclass(frozen=True)
class _Memory:
    """A run's table.npz."""

    #: What the run began with, and a digest of the files that it then read.
    start: Past
    files: str
    #: All that its policy has learned from: the rows of `start`, and then its own.
    learned: tuple[SeenRows, ...]

    def write(self, folder: Path) -> None:
        head = {
            "space": self.start.space and dataclasses.asdict(self.start.space),
            "inherited": len(self.start.learned),
            "files": self.files,
            "typed": self.start.typed,
            "categories": [each.categories for each in self.learned],
            "tables": [[each.kinds, each.counted] for each in self.learned],
        }
        marks = (np.frombuffer(each.marks, np.uint64) for each in self.learned)
        np.savez(content := io.BytesIO(), *marks, head=np.array(to_json(head)))
        write_atomically(folder / MEMORY_FILE, content.getvalue())

    @classmethod
    def read(cls, folder: Path) -> "_Memory | None":
        if not (path := folder / MEMORY_FILE).is_file():
            return None
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                head = json.loads(str(arrays["head"]))
                categories = head.get("categories", [()] * len(head["tables"]))
                learned = tuple(
                    SeenRows(
                        tuple(map(tuple, kinds)),
                        counted,
                        arrays[f"arr_{place}"].tobytes(),
                        tuple(categories[place]),
                    )
                    for place, (kinds, counted) in enumerate(head["tables"])
                )
            space = head["space"] and validate(Space, head["space"], "space")
            start = Past(space, learned[: head["inherited"]], typed=head.get("typed", False))
            return cls(start, head["files"], learned)
        except (ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
            raise damaged(path, describe(error), "Restore it, or delete it.") from None


class History:
    """Has the tables of a run's stages read as its past requires, and keeps that in its folder."""

    def __init__(
        self, tables: Sequence[LabelledTable], folder: Path, init: str | None, teacher: str | None
    ) -> None:
        self._tables, self._folder, self._saved = tables, folder, False
        self._files = _digest_of([table.path or "" for table in tables])
        # A config is checked in the working folder, which may hold some other run.
        resumed = folder != Path() and self._resumed()
        self._start = resumed or _inherited(tables[0], init, teacher)
        self._learned = self._start.learned
        for table in tables:
            table.follow(dataclasses.replace(self._start, learned=self._learned))
            self._learned += (table.loaded.learned,)

    def _resumed(self) -> Past | None:
        folder, memory = RunFolder(self._folder), _Memory.read(self._folder)
        if not memory and RunFolder(self._folder.parent).teacher == self._folder:
            # A teacher that is trained on the spot must not see its student's test either.
            memory = _Memory.read(self._folder.parent)
        if memory and memory.files == self._files:
            return memory.start
        space = _stored_space(folder)
        if memory:
            space = space or memory.start.space
            return Past(space, memory.learned, typed=memory.start.typed)
        if not space and folder.checkpoint.is_file():
            stored = read_checkpoint(folder.checkpoint).get("space")
            space = validate(Space, stored, "space") if stored else None
        if not space or space.table:
            return None
        if folder.policy.is_file():
            # Raises where rows that it learned from could now be in its test.
            _learned_by(StoredRun(self._folder), self._tables[-1])
        return Past(space)

    def save(self) -> None:
        if not self._saved:
            _Memory(self._start, self._files, self._learned).write(self._folder)
        self._saved = True


def _digest_of(paths: list[str]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        if name_and_digest(path):
            digest.update(path.encode())
        elif Path(path).is_file():
            with Path(path).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _stored_space(folder: RunFolder) -> Space | None:
    stored = folder.policy.is_file() and read_document(folder.policy).get("space")
    return validate(Space, stored, "space") if stored else None


def table_of(run: StoredRun) -> LabelledTable | None:
    """The run's env as it was configured, if that is a table."""
    node, kind = run.config["env"], LabelledTable
    if node.get("_target_") != f"{kind.__module__}.{kind.__name__}":
        return None
    return build(kind, node, "env", trust=False)


def _inherited(table: LabelledTable, init: str | None, teacher: str | None) -> Past:
    folders, with_schema = [Path(teacher).expanduser()] if teacher else [], True
    if init and is_rules_file(path := Path(init).expanduser()):
        if (source := run_of_rules(path)) and (own := table_of(StoredRun(source))):
            with_schema = all(getattr(own, key) == getattr(table, key) for key in _COLUMN_KEYS)
            folders.insert(0, source)
    elif init:
        folders.insert(0, Path(init).expanduser())
    runs = [run for run in map(StoredRun, folders) if table_of(run)]
    space = _stored_space(RunFolder(runs[0].path)) if runs else None
    learned = tuple(each for run in runs for each in _learned_by(run, table))
    if space and with_schema:
        return Past(_with_schema(space, runs[0]), learned)
    # Rules keep their units even where the columns are chosen afresh.
    return Past(None, learned, typed=Past(space).is_typed)


def _with_schema(space: Space, run: StoredRun) -> Space:
    if space.table:
        return space
    label = run.config["env"].get("label")
    return dataclasses.replace(space, table=Schema(label, ("",) * len(space.features), None))


def _as_trained(run: StoredRun, path: str | None) -> LabelledTable | None:
    """The table at `path` with the run's own split, if it is the one that the run read."""
    table, space = table_of(run), _stored_space(RunFolder(run.path))
    if not table or not space or (space.table and "init" in run.result):
        return None
    table.path = path
    table.follow(Past(typed=space.table.typed) if space.table else Past(space))
    try:
        same = table.quietly_loaded.digest == run.result.get("env_digests", {}).get("the table")
    except InputError:
        return None
    return table if same else None


def remembered(run: StoredRun) -> tuple[SeenRows, ...]:
    """What the run's table.npz holds, if it has one."""
    memory = _Memory.read(run.path)
    return memory.learned if memory else ()


def _learned_by(run: StoredRun, table: LabelledTable) -> tuple[SeenRows, ...]:
    """From its table.npz or, where it has none, from its own table. `table` is the one at hand."""
    if learned := remembered(run):
        return learned
    own_path = (table_of(run) or table).path
    if own := _as_trained(run, own_path) or _as_trained(run, table.path):
        return (own.quietly_loaded.learned,)
    unknown = f"{run.path} has no {MEMORY_FILE}, so only its own table tells what it learned from"
    if own_path == table.path and Path(own_path or "").is_file():
        raise InputError(
            f"{unknown}, and the table was edited. Restore {own_path}, and give any other rows as "
            "another file with env.path=..."
        )
    warn(f"{unknown}, and that has changed or is gone. The score is fair only if all rows are new.")
    return ()


def prepare_test(table: LabelledTable, run: StoredRun) -> None:
    """Read `table` by the schema of the run's policy, to test on every row that is new to it."""
    space, own = run.policy.space, table_of(run)
    if own is None:
        return
    split = ("split_seed", "validation_share", "test_share")
    unchanged = all(getattr(own, key) == getattr(table, key) for key in split)
    if not space.table and unchanged and _as_trained(run, table.path):
        table.follow(Past(space))
        return
    table.follow(Past(_with_schema(space, run), _learned_by(run, table), "test"))
    if table.path == own.path and space.table:
        name_changes(run.result.get("env_digests", {}), table.source_digests)


def prepare_explanation(table: LabelledTable, run: StoredRun) -> None:
    """Read `table` by the schema of the run's policy, with the run's own split."""
    memory = _Memory.read(run.path)
    table.follow(Past(run.policy.space, memory.start.learned if memory else (), "explanation"))
