iterations: 1000
exploration: 0.8
reward_scale: 1
discount: 0.9
return_steps: 1
