iterations: 20000
episodes: 1
validation_episodes: 1
