iterations: 600
episodes: 1024
racing: 16
validation_episodes: 8192
margin: 0.1
