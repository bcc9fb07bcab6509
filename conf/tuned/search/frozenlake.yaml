iterations: 1000
