iterations: 600
exploration: 0.08
train_every: 4
max_repeat: 8
