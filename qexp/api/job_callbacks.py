"""The callbacks that `hydra.callbacks` names, in the form in which a launcher calls them."""

from typing import Any

from hydra.utils import instantiate
from omegaconf import DictConfig

from qexp.core.errors import describe
from qexp.core.notices import warn


class JobCallbacks:
    """Tells the callbacks when a job starts and ends. One that fails does not stop the job."""

    def __init__(self, config: DictConfig) -> None:
        self._callbacks = [instantiate(each) for each in (config.hydra.callbacks or {}).values()]

    def on_job_start(self, **arguments: Any) -> None:
        _notify(self._callbacks, "on_job_start", arguments)

    def on_job_end(self, **arguments: Any) -> None:
        _notify(self._callbacks[::-1], "on_job_end", arguments)


def _notify(callbacks: list[Any], event: str, arguments: dict[str, Any]) -> None:
    for callback in callbacks:
        try:
            getattr(callback, event)(**arguments)
        except Exception as error:
            warn(f"{type(callback).__name__}.{event} failed: {describe(error)}")
