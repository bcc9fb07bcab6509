"""What only a rule system can tell: the worth of each rule, and why it acted as it did."""

from qexp.core.cost import Meter
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.task import Task
from qexp.evaluation.candidates import Candidates
from qexp.evaluation.exact import action_tables, exact_returns
from qexp.evaluation.objective import Objective

TWIN_EPISODES, GYMNASIUM_EPISODES = 2000, 30


def with_worths(lines: list[str], variants: Candidates, task: Task) -> list[str]:
    """A heading, and each rule's line with the return that is lost without it."""
    if task.transition_model is not None:
        returns = exact_returns(
            task.transition_model, action_tables(variants, task.transition_model, task.space)
        )[0]
        method = "exact"
    else:
        episodes = (
            TWIN_EPISODES if task.has_fixed_episodes or task.simulation.twin else GYMNASIUM_EPISODES
        )
        seeds, method = episode_seeds(0, Stream.EXPLAIN, episodes), f"over {episodes} episodes"
        returns = Objective(task, Meter())(variants, seeds).returns.mean(axis=1)
    worths = enumerate(zip(lines, returns[0] - returns[1:], strict=True), 1)
    return [
        f"Rules, each with the return lost without it ({method}):",
        *(f"{number}. {line}  [{lost:.4g}]" for number, (line, lost) in worths),
    ]
