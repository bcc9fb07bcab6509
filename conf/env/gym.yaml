# @package _global_
# Any registered env with discrete actions: env.id=...
defaults:
  - shared/task@env

evaluation:
  episodes: 100
