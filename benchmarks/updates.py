"""TD updates per second for each agent and backend, on the 5x4 grid."""

import time

from tests.paper import parts_for

AGENTS = {
    "table": ["exact"],
    "grover": ["exact", "aer", "aer_shots"],
    "rbm": ["exact", "neal", "sqa"],
    "dbm": ["exact", "neal", "sqa"],
    "qbm": ["exact", "neal", "sqa"],
}


def rate(policy: str, backend: str, seconds: float = 1.5) -> float:
    optimizer = parts_for("env=grid_5x4", f"policy={policy}", f"backend={backend}").optimizer
    optimizer.start()
    optimizer.stage_changed(optimizer.iterations)
    for _ in range(30):  # imports, and the first visits to states
        optimizer.step()
    started, updates = time.perf_counter(), 0
    while time.perf_counter() - started < seconds:
        optimizer.step()
        updates += 1
    return updates / (time.perf_counter() - started)


if __name__ == "__main__":
    for policy, backends in AGENTS.items():
        print(
            policy, *(f"{backend} {rate(policy, backend):,.0f}/s" for backend in backends), sep="  "
        )
