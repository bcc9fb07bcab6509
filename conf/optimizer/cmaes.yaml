# The evolution strategy CMA-ES, for policies that are a vector of weights.
defaults:
  - _self_
  - optional /tuned/cmaes@_here_: ${env}

_target_: qexp.optimizers.cmaes.CMAES
iterations: 300  # generations
population: 32
sigma: null  # the standard deviation of the first candidates' weights; null: 1, or 0.3 for bounded actions
fitness: sampled  # episodes, compiled where possible; gymnasium: in Gymnasium itself
episodes: 4  # per candidate, new in each generation
patience: 40  # generations over which progress is judged; too little restarts the search; 0: never
validate_every: 5  # generations
validation_episodes: 100  # choose the best policy and confirm a stop; 0: trust the training score
early_stop: true
target: null  # the score to stop at; null: env.solved
margin: 0.2  # by which validation must beat the target, in standard deviations of one episode

when:
  policy=eqc:  # few weights, whose differences are small beside those between episodes
    iterations: 25
    population: 12
    episodes: 256
    validation_episodes: 2000
