# Qiskit's own state vector.
_target_: samplers.Statevectors
