iterations: 300
episodes: 256
racing: 16
# Enough to see a policy that drops the pole once in a few thousand episodes.
validation_episodes: 32768
target: 500
