# @package _global_
# Any registered env: env.id=...
defaults:
  - shared/task@env

evaluation:
  episodes: 100
