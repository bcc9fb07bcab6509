# ddqn for a Boltzmann machine that draws an array of choices. null is worked out from the env.
iterations: 200
steps: null
discount: null
reward_scale: null
learning_rate: 0.02
return_steps: 1  # among many choices one is nearly always random, which would spoil a longer return
target_every: 40
batch: 64
warmup: 200
train_every: 4
epsilon: 0.3  # for each choice by itself
exploration: 0.3
validate_every: 10
validation_episodes: 300
