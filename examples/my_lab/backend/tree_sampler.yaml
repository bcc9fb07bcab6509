# Exact Boltzmann samples, for narrow machines.
_target_: samplers.TreeSampler
reads: 20
