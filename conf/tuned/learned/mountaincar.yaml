qubits: 2
