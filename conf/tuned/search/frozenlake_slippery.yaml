iterations: 3000
episodes: 1024
racing: 64
validation_episodes: 16384
