# Qubits whose centres and gains evolve with the rules.
defaults:
  - _self_
  - optional /tuned/learned@_here_: ${env}

_target_: qexp.encodings.learned.Learned
qubits: 1  # per feature: one number, or a list
centre_bits: 7
gain_bits: 4
gains: [0.5, 64]  # per half of a feature's usual range: from nearly linear to nearly a step
discrete: binary  # or thresholds: `qubits` learned cuts for each integer feature
