# Box2D is slow, so many rough comparisons on changing episodes beat a few careful ones.
iterations: 1000
population: 24
episodes: 2
redraw_every: 4
validation_episodes: 64
margin: 0.3
