"""Stopping on request, and not outliving a killed parent."""

import functools
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

import psutil

from qexp.core.errors import Stopped

GRACE_SECONDS = 3


@functools.cache
def exit_with_parent(parent: int) -> None:
    """End this process as soon as the process with the id `parent` has ended."""

    def watch() -> None:
        # On Windows, os.getppid() goes on giving the id of a parent that is dead.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def requeue_signal() -> int | None:
    """In a job of submitit's, return the signal which says that its time or its node is gone."""
    if "SUBMITIT_EXECUTOR" not in os.environ:
        return None
    return signal.Signals[f"SIG{os.environ.get('SUBMITIT_PREEMPT_SIGNAL', 'USR2')}"]


def _signal_again(thread: int, number: int) -> None:
    """On POSIX, only a signal that is aimed at a thread wakes it from a wait. Windows has none."""
    if hasattr(signal, "pthread_kill"):
        signal.pthread_kill(thread, number)
    else:
        signal.raise_signal(number)


class StopRequest:
    """Ctrl-C and SIGTERM, held back until the work reaches a point where it can be saved."""

    received = 0
    at_once = False
    #: Whether to save at the next chance, and then go on.
    save_wanted = False
    _timer: threading.Timer | None = None

    def error(self) -> Stopped:
        """Make the error that reports the stop, with the signal's exit status."""
        number = signal.Signals(self.received or signal.SIGINT)
        cause = "Ctrl-C" if number == signal.SIGINT else number.name
        return Stopped(f"Stopped by {cause}.", 128 + number)

    def _want_save(self, number: int, frame: FrameType | None) -> None:
        self.save_wanted = True

    def _handle(self, number: int, frame: FrameType | None) -> None:
        # A second signal does not wait.
        repeated, self.received = bool(self.received), number
        if repeated or self.at_once:
            raise KeyboardInterrupt
        # Nor does the first wait for a long iteration. The last checkpoint then stands.
        self._timer = threading.Timer(GRACE_SECONDS, _signal_again, [threading.get_ident(), number])
        self._timer.daemon = True
        self._timer.start()

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Handle the signals inside, if this is the main thread."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        handlers = dict.fromkeys([int(signal.SIGINT), signal.SIGTERM], self._handle)
        if requeue := requeue_signal():
            # Slurm's SIGTERM comes first, and a job that ends on it is never requeued.
            handlers |= {signal.SIGTERM: self._want_save, requeue: self._handle}
        previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        try:
            yield
        finally:
            if self._timer:
                self._timer.cancel()
            for number, handler in previous.items():
                signal.signal(number, handler)
