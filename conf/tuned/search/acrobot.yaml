iterations: 3000
episodes: 256
racing: 16
validation_episodes: 8192
margin: 0.07
