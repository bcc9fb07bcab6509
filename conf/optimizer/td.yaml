# Temporal-difference learning, one state-action pair per iteration.
defaults:
  - _self_
  - optional /tuned/td@_here_: ${env}

_target_: qexp.optimizers.td.TemporalDifference
iterations: null  # null: `visits` or `noisy_visits` per state-action pair, up to max_iterations
visits: 60  # where the state can be set and each action has one outcome
noisy_visits: 400  # elsewhere
max_iterations: 100000
experience: auto  # pairs: set the state; episodes: play; auto: pairs where the env allows it
discount: 0.99
rate: 1
rate_half_life: 5  # where outcomes vary, a pair's rate is halved after this many visits
min_rate: 0.01
epsilon: 0.05  # in episodes, exploration falls from 1 to this over the first half of a stage
return_steps: 1  # moves per iteration, whose rewards are summed; those after the first are greedy
