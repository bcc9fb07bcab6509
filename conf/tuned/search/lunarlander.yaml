iterations: 400
population: 40
episodes: 16
racing: 1
validation_episodes: 64
