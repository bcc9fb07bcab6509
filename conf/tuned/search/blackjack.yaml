iterations: 3000
episodes: 20000
racing: 1000
validation_episodes: 200000
margin: 0
