discount: 0.99
min_rate: 0.05
