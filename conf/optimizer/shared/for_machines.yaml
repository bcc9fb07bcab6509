# ddqn for Boltzmann machines, whose weights must move much further than a network's.
learning_rate: 0.03
anneal: true
reward_scale: 0.05
huber: 20
batch: 32
soft_update: 1
target_every: 8
