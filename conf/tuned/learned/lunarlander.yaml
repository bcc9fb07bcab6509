# Gentle conditions multiply into smooth boundaries, which are easier to find than sharp ones.
gains: [1.5, 3]
