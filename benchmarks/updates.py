"""Updates per second for each agent and backend, on the 5x4 grid."""

import time

from tests.paper import parts_for

AGENTS = {
    "table": ["exact"],
    "grover": ["exact", "aer", "aer_shots"],
    "rbm": ["exact", "neal", "sqa"],
    "dbm": ["exact", "neal", "sqa"],
    "qbm": ["exact", "neal", "sqa"],
}


def rate(policy: str, backend: str, method: str = "td", seconds: float = 1.5) -> str:
    parts = parts_for(
        "env=grid_5x4", f"policy={policy}", f"backend={backend}", f"optimizer={method}"
    )
    optimizer, inside = parts.optimizer, []
    if backend == "neal":
        anneal = parts.backend.anneal

        def timed(*arguments):
            began, answer = time.perf_counter(), anneal(*arguments)
            inside.append(time.perf_counter() - began)
            return answer

        parts.backend.anneal = timed
    optimizer.start()
    optimizer.stage_changed(optimizer.iterations)
    while parts.cost.updates < 30:  # imports, and the first visits to states
        optimizer.step()
    inside.clear()
    started, before = time.perf_counter(), parts.cost.updates
    while time.perf_counter() - started < seconds:
        optimizer.step()
    spent = time.perf_counter() - started
    share = f" ({sum(inside) / spent:.0%} in Ocean)" if inside else ""
    return f"{backend} {(parts.cost.updates - before) / spent:,.0f}/s{share}"


if __name__ == "__main__":
    for policy, backends in AGENTS.items():
        print(policy, *(rate(policy, backend) for backend in backends), sep="  ")
    for policy in ("rbm", "dbm", "qbm"):
        print(f"warm {policy}", *(rate(policy, each, "ddqn") for each in AGENTS[policy]), sep="  ")
