"""Opening a W&B run: online if it can be, otherwise offline, whatever the client refuses."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qexp.core.arrays import Data
from qexp.core.errors import describe
from qexp.core.files import write_atomically
from qexp.tracking.names import LONGEST_NAME, LONGEST_TAG

#: The variables that say where a run goes, and what it is called.
_PLACING = re.compile("WANDB_(PROJECT|ENTITY|NAME|RUN_GROUP|JOB_TYPE|TAGS)")
#: The variables that the last attempt does without, since the client may have refused one.
_OPTIONAL = re.compile("WANDB_(?!ERROR_REPORTING|BASE_URL|X_)")


@contextmanager
def never_fatal(consequence: str = "The run folder has everything.") -> Iterator[None]:
    """Turn any error inside the block into a warning that ends with `consequence`."""
    try:
        yield
    except Exception as error:
        reason = describe(error).splitlines()[0]
        print(f"warning: W&B failed ({reason}). {consequence}", file=sys.stderr)


@contextmanager
def _hidden(*names: str) -> Iterator[None]:
    """Unset variables inside the block, since the client reads them before its arguments."""
    kept = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(kept)


@contextmanager
def first_variables(folder: Path) -> Iterator[None]:
    """Set the `WANDB_` variables that first placed and named this run, in any later shell."""
    path = folder / "wandb" / "variables.json"
    given = os.environ | (json.loads(path.read_bytes()) if path.exists() else {})
    placing = {name: given[name] for name in given if _PLACING.fullmatch(name)}
    if placing:
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, json.dumps(placing))
    with _hidden(*placing):
        os.environ.update(placing)
        try:
            yield
        finally:
            for name in placing:
                del os.environ[name]


def open_run(wanted: str, folder: Path, timeout: float, options: Data) -> Any:
    """Open a W&B run online, or else offline, or else offline with the fewest settings.

    Args:
        wanted: The logger's mode: "auto", "online" or "offline".
        folder: Where the client keeps its files, unless `WANDB_DIR` is set.
        timeout: The seconds to wait for the server.
        options: Arguments for `wandb.init`.

    Returns:
        The client's run, or None if W&B is disabled or every attempt fails.
    """
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    mode = os.environ.get("WANDB_MODE") if wanted == "auto" else wanted
    if mode == "disabled":
        return None
    name = options.get("project") or os.environ.get("WANDB_PROJECT") or "qexp"
    tags = map(str.strip, options.get("tags", []) + os.environ.get("WANDB_TAGS", "").split(","))
    options = options | {
        # W&B refuses these signs in a project's name, and tags that are empty or too long.
        "project": re.sub(r"[/\\#?%:]", "_", name)[:LONGEST_NAME],
        "tags": list(dict.fromkeys(tag[:LONGEST_TAG] for tag in tags if tag)),
        "dir": os.environ.get("WANDB_DIR") or folder.absolute(),
    }
    # In a sweep of W&B's own, the client takes the project from the variable alone.
    project = [] if "WANDB_SWEEP_ID" in os.environ else ["WANDB_PROJECT"]
    with _hidden("WANDB_TAGS", "WANDB_MODE", *project):
        import wandb

        with never_fatal("Logging offline instead: upload it later with wandb sync."):
            # The commands `wandb disabled` and `wandb offline` leave their mode in a file.
            settings = wandb.setup().settings
            if (mode := mode or settings.mode) == "disabled":
                return None
            if mode == "online" and _has_key(settings):
                return _init("online", timeout, options)
            if wanted == "online":
                print("warning: no W&B key, so logging offline. Run wandb login.", file=sys.stderr)
        with never_fatal("Trying again with fewer settings."):
            return _init("offline", timeout, options)
        plain = {key: options[key] for key in options.keys() & {"id", "config", "name"}}
        with (
            _hidden(*filter(_OPTIONAL.match, os.environ)),
            never_fatal("The run folder still gets everything."),
        ):
            wandb.teardown()
            return _init("offline", timeout, plain | {"project": "qexp", "dir": folder})
    return None


def _has_key(settings: Any) -> bool:
    """Look for a key. `wandb.login` cannot tell: it says no in an open run, and when offline."""
    from wandb.sdk.lib.wbauth import read_netrc_auth

    given = os.environ.get("WANDB_API_KEY") or settings.api_key or settings.identity_token_file
    return bool(given or read_netrc_auth(host=settings.base_url))


def _init(mode: Any, timeout: float, options: Data) -> Any:
    import wandb

    settings = wandb.Settings(
        silent=True,
        console="off",
        init_timeout=timeout if mode == "online" else 90,
        finish_timeout=timeout * 3,
        # These would record the command line, which may hold a database password,
        # and probe cloud metadata addresses.
        x_disable_meta=True,
        x_disable_stats=True,
        x_disable_machine_info=True,
        x_save_requirements=False,
        disable_git=True,
        disable_job_creation=True,
        save_code=False,
    )
    resume: Any = "allow" if mode == "online" else None
    run = wandb.init(mode=mode, resume=resume, reinit="create_new", settings=settings, **options)
    if mode == "online":
        print(f"W&B: {run.url}", file=sys.stderr)
    return run
