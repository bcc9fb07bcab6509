"""Whether a folder's run is the one that a command asks for, and so may be kept or resumed."""

from pathlib import Path

from qexp.backends.devices.paid import BUDGET_KEYS
from qexp.config import overrides as typed
from qexp.core.arrays import Data
from qexp.core.errors import InputError
from qexp.core.given import unversioned
from qexp.core.nested import flatten
from qexp.core.secrets import with_references
from qexp.experiment.inputs import changed_inputs
from qexp.experiment.schema import abridged, comparable
from qexp.experiment.training import assemble
from qexp.runs.folder import RunFolder
from qexp.runs.stored import StoredRun


def require_same_run(config: Data, path: Path, folder_key: str) -> None:
    """Raise InputError if `path` holds a run of another config, or of inputs that have changed.

    `folder_key` is the key with which the user chooses another folder.
    """
    folder, elsewhere = RunFolder(path), f"choose another folder with {folder_key}=..."
    if not folder.holds_run:
        return
    parts = assemble(config, path)
    both = with_references(folder.read_config()), parts.resolved_config()
    # Defaults go first, since a stored circuit lacks the fields that were added after it.
    found, wanted = (flatten(abridged(comparable(unversioned(each)))) for each in both)
    # The circuit is compared among the inputs.
    for key in (key for key in wanted | found if key != "policy.definition"):
        # The service picks these where the command leaves them open, and not alike each time.
        picked = key in ("backend.device", "backend.solver") and not flatten(config).get(key, True)
        if wanted.get(key) != found.get(key) and not may_change(key) and not picked:
            was, now = (typed.written(flatten(abridged(each)).get(key)) for each in both)
            raise InputError(
                f"{path} holds a run with {key}={was}, not {now}. Repeat the first command with "
                f"the files that it had, or {elsewhere}"
            )
    if folder.result.is_file() and (changed := changed_inputs(StoredRun(path, True), parts)):
        raise InputError(
            f"{path} holds a run whose inputs have changed since: {' and '.join(changed[:3])}. "
            f"Undo the change, or {elsewhere}"
        )


def may_change(key: str) -> bool:
    """Tell whether a key can take a new value part-way without changing what the run learns."""
    key = key.removeprefix("teacher.")
    return key.split(".")[0] == "logger" or key in (*BUDGET_KEYS, "checkpoint_seconds")
