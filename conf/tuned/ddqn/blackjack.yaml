iterations: 20000
reward_scale: 1
return_steps: 1
max_repeat: 1
validate_every: 200
validation_episodes: 100000
margin: 0.003
