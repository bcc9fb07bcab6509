# Simulated quantum annealing, by path-integral Monte Carlo.
_target_: qexp.backends.sqa.PathIntegral
reads: 4  # per machine
sweeps: 8
start_field: 1  # the annealer's own transverse field
end_field: 0  # free energies assume 0; qbm brings its field as replicas

when:
  policy=rbm,dbm,qbm:
    when:
      optimizer=ddqn: {reads: 16}  # warm ones need more reads
