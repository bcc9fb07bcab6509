# @package _global_
# Stay near the middle of a windy corridor.
defaults:
  - gym

env:
  id: corridor:Corridor-v0
  solved: 18
  features: [place]
  actions: [step back, step forward]
