"""Stopping on request, and not outliving a killed parent."""

import functools
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from qexp.core.errors import Stopped

GRACE_SECONDS = 3


@functools.cache
def exit_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class StopRequest:
    """Ctrl-C and SIGTERM, held back until the work reaches a point where it can be saved."""

    def __init__(self) -> None:
        self.received = 0
        self.at_once = False
        self._timer: threading.Timer | None = None

    def error(self) -> Stopped:
        cause = "SIGTERM" if self.received == signal.SIGTERM else "Ctrl-C"
        return Stopped(f"Stopped by {cause}.", 128 + (self.received or signal.SIGINT))

    def _handle(self, number: int, frame: FrameType | None) -> None:
        # A second signal does not wait.
        repeated, self.received = bool(self.received), number
        if repeated or self.at_once:
            raise KeyboardInterrupt
        # Nor does the first wait for a long iteration. The last checkpoint then stands.
        self._timer = threading.Timer(
            GRACE_SECONDS, signal.pthread_kill, [threading.get_ident(), number]
        )
        self._timer.daemon = True
        self._timer.start()

    @contextmanager
    def listening(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        numbers = signal.SIGINT, signal.SIGTERM
        previous = [signal.signal(number, self._handle) for number in numbers]
        try:
            yield
        finally:
            if self._timer:
                self._timer.cancel()
            for number, handler in zip(numbers, previous, strict=True):
                signal.signal(number, handler)
