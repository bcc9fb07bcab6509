"""A tree of the first release, 87d9a6f, only compared features with thresholds."""

from qexp.core.arrays import Data
from qexp.runs.migrations import migration


def _add_equals(policy: Data, parameters: Data) -> None:
    if policy["_target_"] == "qexp.policies.tree.Tree":
        parameters.setdefault("equals", [False] * len(parameters["feature"]))


@migration("policy", to=2)
def add_equality_tests(document: Data) -> None:
    _add_equals(document["policy"], document["parameters"])


@migration("checkpoint", to=2)
def add_equality_tests_to_checkpoint(state: Data, config: Data) -> None:
    _add_equals(config["policy"], state["policy"])
