discrete: thresholds
qubits: [4, 3, 1]
