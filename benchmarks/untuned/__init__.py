"""Twelve envs, written as users write them, for which qexp holds no tuned values.

Each has `reference`, a short policy that sees only the observation. In alphabetical order they go
to the two halves in turn. Try ideas on the tuning half, and run the other only to publish figures.
"""

import gymnasium

from benchmarks.untuned import published, tuning

HALVES = {"tuning": tuning.ENVS, "published": published.ENVS}
ENVS = {env.__name__: env for half in HALVES.values() for env in half}

for name, env in ENVS.items():
    gymnasium.register(f"{name}-v0", f"{env.__module__}:{name}", max_episode_steps=env.horizon)
