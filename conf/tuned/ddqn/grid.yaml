# Runs stop early. The budget gives the last of four curriculum stages enough episodes.
iterations: 1600
exploration: 0.125
# Any larger, and the Huber loss would clip the rare penalties and make risky paths look safe.
reward_scale: 0.002
return_steps: 1
max_repeat: 2
warmup: 64
train_every: 1
validate_every: 4
validation_episodes: 2000
margin: 0
