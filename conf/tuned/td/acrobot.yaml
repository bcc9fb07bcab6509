min_rate: 0.05
