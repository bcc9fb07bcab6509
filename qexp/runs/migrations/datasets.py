"""Runs on a dataset that were stored without a schema, or with an earlier table.npz.

These are no registered steps, since policy.json does not say that its env was a dataset, and
table.npz has no format number. Such a run keeps its own split and units, which `Past` and
`Schema.typed` carry to the loader.
"""

from dataclasses import replace

from qexp.core.arrays import Data
from qexp.envs.spaces.space import Space


def ran_on_dataset(config: Data) -> bool:
    """Return whether a run's env was a dataset, which a space without a schema does not show."""
    return bool(config["env"].get("id") == "qexp/Table-v0")


def with_schema(space: Space, config: Data) -> Space:
    """Return a dataset run's space with a schema, which is a blank one if none was stored."""
    blank = replace(space.schema, label=config["env"].get("label"))
    return replace(space, table=space.table or blank)


def history_header(stored: Data) -> Data:
    """Return the header of a table.npz with the keys that earlier releases did not write."""
    return {"typed": False, "categories": [()] * len(stored["tables"])} | stored
