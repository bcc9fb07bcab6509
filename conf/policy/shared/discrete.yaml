# The sizes of vqc and mlp under ppo, on an env of real size.
when:
  optimizer=ppo:
    when:
      size=real:
        when:
          encoding=raw:
            encoding: {keep_binary: true}
          policy=mlp:
            policy: {hidden: [64, 64]}
          policy=vqc:
            when:
              features=..32:
                policy: {qubits: null, layers: 3, input_scale: 1, output_rate: 10}
              features=33..:
                policy: {qubits: 6, layers: 2, input_layer: true, input_rate: 1.5, output_rate: 10}
