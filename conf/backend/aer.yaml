# Qiskit Aer's state vector, with no shots or noise.
_target_: qexp.backends.aer.Aer
