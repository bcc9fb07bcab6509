"""Where a study is kept, and how trials lost to a kill are told from those still running."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import filelock
import optuna
import sqlalchemy
from optuna.storages.journal import JournalFileBackend, JournalStorage

from qexp.core.errors import InputError, describe, import_extra
from qexp.core.files import writing

JOURNAL = "study.journal"


class _JournalLock(filelock.FileLock):
    """Unlike Optuna's lock files, the system's lock is freed the moment that its holder dies."""

    def acquire(self) -> None:  # type: ignore[override]
        super().acquire()
        journal = Path(self.lock_file).with_suffix("")
        with writing(journal), journal.open("ab+") as file:
            file.seek(max(0, file.tell() - 1))
            if file.read(1) not in (b"", b"\n"):
                # A writer died in mid-line. Nothing was acknowledged, so the half line can go.
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)


class Journal:
    """A study in a file, for workers that share a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder, path = folder, folder / JOURNAL
        lock = _JournalLock(f"{path}.flock")
        lock.acquire()
        lock.release()
        try:
            self.storage: Any = JournalStorage(JournalFileBackend(str(path), lock))  # type: ignore[arg-type]
        except (ValueError, LookupError, TypeError, AssertionError) as error:
            raise InputError(
                f"{path} is damaged before its last line ({describe(error)}). "
                "Restore it, or start again with another sweep.dir."
            ) from None

    def asking(self) -> contextlib.AbstractContextManager[Any]:
        """Return the lock under which a worker counts the trials and asks for another."""
        return filelock.FileLock(self._folder / ".turn.lock")

    def running(self, number: int) -> contextlib.AbstractContextManager[Any]:
        """Return the lock that is held for as long as a trial runs."""
        return filelock.FileLock(self._folder / ".running" / str(number), timeout=0)

    def is_running(self, number: int) -> bool:
        """Tell whether any worker holds a trial's lock."""
        with contextlib.suppress(filelock.Timeout), self.running(number):
            return False
        return True


class Database:
    """A study in PostgreSQL, for workers on several machines. Its methods are a `Journal`'s.

    Advisory locks play the part of the journal's file locks. The server frees them when a
    connection drops, so a lost trial is seen at once and needs no heartbeat.
    """

    def __init__(self, url: str, name: str) -> None:
        if not re.match(r"postgres(ql)?(\+\w+)?://", url):
            raise InputError("sweep.storage must be postgresql://USER:PASSWORD@HOST/DATABASE.")
        import_extra("psycopg", "postgres")
        address = "postgresql+psycopg://" + url.split("://", 1)[1]
        with without_password(url, "Cannot open the study's database"):
            engine = sqlalchemy.create_engine(address, connect_args={"connect_timeout": 10})
            self._connection = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            # Two machines that start together would both create the tables, so the studies of a
            # database share this one lock.
            self._name = ""
            with self.asking():
                self.storage: Any = optuna.storages.RDBStorage(address)
        self._name = name

    def _call(self, function: str, number: int) -> Any:
        query = sqlalchemy.text(f"SELECT {function}(hashtext(:name), :number)")
        return self._connection.execute(query, {"name": self._name, "number": number}).scalar()

    @contextlib.contextmanager
    def running(self, number: int) -> Iterator[None]:
        self._call("pg_advisory_lock", number)
        try:
            yield
        finally:
            self._call("pg_advisory_unlock", number)

    def asking(self) -> contextlib.AbstractContextManager[Any]:
        # No trial has this number.
        return self.running(-1)

    def is_running(self, number: int) -> bool:
        free = self._call("pg_try_advisory_lock", number)
        if free:
            self._call("pg_advisory_unlock", number)
        return not free


@contextlib.contextmanager
def without_password(url: str | None, failure: str) -> Iterator[None]:
    """Turn a database's error, which may quote the address, into one line without its secrets."""
    try:
        yield
    except (sqlalchemy.exc.SQLAlchemyError, ValueError) as error:
        if url is None:
            raise
        reason = str(error).splitlines()[0]
        for secret in map("".join, re.findall(r"://[^:]*:(.+)@|password=([^&]+)", url)):
            # An unescaped @ or / splits a password, and its pieces turn up as a host or a port.
            for piece in (secret, unquote(secret), *re.split("[@/:]", secret)):
                reason = reason.replace(piece, "***") if piece else reason
        raise InputError(f"{failure}: {reason}. Check sweep.storage and the server.") from None
