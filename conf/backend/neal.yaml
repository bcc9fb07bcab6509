# Simulated annealing that ends in Boltzmann samples.
_target_: qexp.backends.neal.Neal
reads: 8  # per machine
sweeps: 12
