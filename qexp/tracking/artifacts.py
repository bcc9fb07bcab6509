"""Fetching a policy that was logged to W&B, for `init=wandb:...`."""

import functools
import re
from pathlib import Path

from qexp.core.errors import InputError, describe
from qexp.core.files import write_atomically

PREFIX = re.compile(r"wandb(-artifact)?:(//)?")
#: In a fetched folder, the full name of the artifact that it came from.
SOURCE_FILE = "wandb-artifact"


@functools.cache
def fetch(reference: str, here: Path) -> Path:
    """Download a policy's artifact as a run folder, once in each process.

    Args:
        reference: The value of `init`. Without a version, the latest is taken.
        here: The working folder, under whose outputs/ the files are put.

    Returns:
        The run folder.

    Raises:
        InputError: W&B does not give the artifact.
    """
    import wandb

    name = PREFIX.sub("", reference, count=1)
    try:
        artifact = wandb.Api().artifact(name if ":" in name else f"{name}:latest", type="policy")
        local = re.sub(r"[^\w.-]+", "-", artifact.qualified_name, flags=re.ASCII)
        # Hidden, so that a report over outputs does not count it as one of its runs.
        folder = Path(artifact.download(root=str(here / "outputs" / ".artifacts" / local)))
    except Exception as error:
        raise InputError(
            f"Cannot fetch init={reference} ({describe(error).splitlines()[0]}). Write "
            "init=wandb:ENTITY/PROJECT/ARTIFACT:VERSION, and run wandb login first."
        ) from None
    write_atomically(folder / SOURCE_FILE, artifact.qualified_name)
    return folder
