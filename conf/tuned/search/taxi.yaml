iterations: 150000
population: 24
episodes: 1024
racing: 64
validation_episodes: 16384
exploring_starts: true
size_cost: 0.9
drift: true
