"""The worth of each rule, measured by playing the policy without it (ablation)."""

from qexp.core.cost import Meter
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.task import Task
from qexp.evaluation.candidates import Candidates
from qexp.evaluation.exact import action_tables, exact_returns
from qexp.evaluation.objective import Objective

#: The episodes of each variant where they are cheap, and where Gymnasium must step them.
CHEAP_EPISODES, GYMNASIUM_EPISODES = 2000, 30


def with_worths(lines: list[str], variants: Candidates, task: Task) -> list[str]:
    """Return a heading, and each rule's line with the return that is lost without that rule.

    Args:
        lines: One line for each rule.
        variants: The whole policy, and then one variant for each rule, which lacks it.
        task: The task on which they are scored.
    """
    if model := task.transition_model:
        returns, _ = exact_returns(model, action_tables(variants, model, task.space))
        method = "exact"
    else:
        episodes = (
            CHEAP_EPISODES
            if task.has_fixed_episodes or task.simulation.twin
            else GYMNASIUM_EPISODES
        )
        seeds, method = episode_seeds(0, Stream.EXPLAIN, episodes), f"over {episodes} episodes"
        returns = Objective(task, Meter())(variants, seeds).returns.mean(axis=1)
    worths = enumerate(zip(lines, returns[0] - returns[1:], strict=True), 1)
    return [
        f"Rules, each with the return lost without it ({method}):",
        *(f"{number}. {line}  [{lost:.4g}]" for number, (line, lost) in worths),
    ]
