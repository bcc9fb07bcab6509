# Simulated annealing that ends in Boltzmann samples.
_target_: qexp.backends.neal.Neal
reads: 8  # per machine
sweeps: 12

when:
  policy=rbm,dbm,qbm:
    when:
      optimizer=ddqn: {reads: 16, sweeps: 6}  # warm ones need more reads, and mix sooner
