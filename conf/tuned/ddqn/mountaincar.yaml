iterations: 600
exploration: 0.15
train_every: 4
max_repeat: 40
