# Box2D is slow, so many rough comparisons on changing episodes beat a few careful ones.
iterations: 900
population: 32
episodes: 2
redraw_every: 3
validation_episodes: 64
margin: 0.25
size_cost: 2
