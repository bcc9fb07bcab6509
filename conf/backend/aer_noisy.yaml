# Aer with shots and noise, on transpiled circuits.
_target_: qexp.backends.aer_noisy.AerNoisy
shots: 1024  # for each decision
mitigation: none  # readout, or zne (zero-noise extrapolation)
gate_error: 0.01  # depolarising rate of a CX gate
one_qubit_share: 0.1  # the rate of a one-qubit gate, as a share of gate_error
readout_error: 0.01
device: null  # such as fake_guadalupe, whose noise and layout replace the rates (needs the ibm extra)
