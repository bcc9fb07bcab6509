# @package _global_
# Land on a pad (needs the box2d extra).
defaults:
  - shared/task@env

env:
  id: LunarLander-v3
  solved: ${.shipped.solved}
  shipped: {id: LunarLander-v3, solved: 200}
  features: [x, height, x velocity, y velocity, angle, angular velocity, left leg, right leg]
  ranges: [[-1, 1], [-0.5, 1.5], [-1, 1], [-1, 1], [-1, 1], [-1, 1], [0, 1], [0, 1]]
  actions: [coast, left engine, main engine, right engine]

evaluation:
  episodes: 200

tuned:
  learned:
    # Gentle conditions multiply into smooth boundaries, which are easier to find than sharp ones.
    gains: [1.5, 3]
  qrbs: {max_rules: 8, sharp: {max_rules: 3, max_conditions: 1}}
  sharp: {terms: 8}
  search:
    # Box2D is slow, so many rough comparisons on changing episodes beat a few careful ones.
    iterations: 900
    population: 32
    episodes: 2
    redraw_every: 3
    validation_episodes: 64
    margin: 0.25
    size_cost: 2
    sharp:
      iterations: 300
      episodes: 4
      redraw_every: 0
      validation_episodes: 100
      size_cost: 0
      parsimony: 0
      slack: 0.25
  chc:
    refine: 0.8
    sharp:
      refine: 0.3
      polish: 96
      polish_every: 4
      polish_episodes: 2
      polish_doublings: 2
      polish_steps: 300  # or most of the time goes to landers that hover
  vqc: {qubits: 8, layers: 3}
  ppo: {iterations: 800, discount: 0.998, trace: 0.98, entropy: 0.01, critic: [64, 64], validate_every: 20}
