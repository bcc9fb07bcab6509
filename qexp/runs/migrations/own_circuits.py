"""Up to 5d159c1, `policy.entanglement=false` left a user's own circuit as it was."""

from qexp.core.arrays import Data
from qexp.runs.migrations import migration


@migration("settings", to=2)
def keep_the_entanglement_that_was_trained(config: Data) -> None:
    policy = config.get("policy")
    definition = isinstance(policy, dict) and policy.get("definition")
    if isinstance(definition, dict) and "ablated" not in definition:
        config["policy"]["entanglement"] = True
