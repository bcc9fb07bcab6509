# @package _global_
# Hold a boat at a buoy. It has a compiled step.
defaults:
  - gym

env:
  id: boat:Boat-v0
  solved: 185
  features: [place, speed]
  actions: [throttle]

tuned:  # compiled episodes are cheap, so each comparison can have many
  search: {episodes: 128, racing: 32, validation_episodes: 1024}
  cmaes: {episodes: 32, validation_episodes: 1024}
