discount: 1
rate_half_life: 1
min_rate: 0
epsilon: 0.3
