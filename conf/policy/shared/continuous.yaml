# The shape of vqc under sac, on an env of real size.
when:
  optimizer=sac:
    when:
      size=real,shipped:
        when:
          policy=vqc:
            policy: {qubits: null, layers: 2, readout: zz, input_scale: 1, output_rate: 3}
            when:
              # The time of a step grows with the qubits, so many inputs share them.
              features=49..:
                policy: {qubits: 24}
