"""Until format 2, the best policy so far stood among the optimizer's own keys."""

from qexp.core.arrays import Data
from qexp.runs.migrations import migration, optimizer_state

_SELECTING = "chc", "random", "cmaes", "ppo", "reinforce", "ddqn", "sac"


@migration("checkpoint", to=3)
def set_the_selector_apart(checkpoint: Data, config: Data) -> None:
    if state := optimizer_state(checkpoint, config, *_SELECTING):
        best, (steps, cache) = state.pop("champion") or {}, state.pop("validated")
        if best:
            best = {"parameters": best.pop("genome"), "preference": 0} | best
        state["selector"] = {"best": best, "steps": steps, "cache": cache}
