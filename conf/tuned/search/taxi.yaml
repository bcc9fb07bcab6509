iterations: 100000
population: 24
drift: true
episodes: 1024
racing: 64
validation_episodes: 16384
