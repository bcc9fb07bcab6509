"""The limit that both kinds of rule system share."""

from qexp.core.errors import InputError
from qexp.envs.spaces.space import Space

#: The kernels hold an action in one byte.
MOST_ACTIONS = 64


def require_few_actions(policy_name: str, space: Space) -> None:
    """Raise InputError if `space` lists more actions than rules can choose among."""
    if len(space.actions) > MOST_ACTIONS:
        raise InputError(
            f"policy={policy_name} chooses among at most {MOST_ACTIONS} actions, and this "
            f"env has {len(space.actions):,}. Use policy=vqc, policy=mlp or policy=dqn."
        )
