iterations: 300
exploration: 0.15
train_every: 4
max_repeat: 8
