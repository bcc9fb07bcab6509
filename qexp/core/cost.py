"""What a run has spent."""

from dataclasses import dataclass


@dataclass
class Cost:
    env_steps: int = 0
    updates: int = 0
    circuits: int = 0
    shots: int = 0
    anneal_reads: int = 0
    seconds: float = 0.0
