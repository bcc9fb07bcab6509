# The sizes of vqc and mlp under ppo, on an env of real size.
when:
  optimizer=ppo:
    when:
      size=real:
        when:
          encoding=raw:
            encoding: {keep_binary: true}
          policy=mlp:
            policy: {hidden: [64, 64], activation: relu}
          policy=vqc:
            when:
              # These make up for ppo's lower learning rate, which it has only on real steps.
              twin=auto,none:
                policy: {angle_rate: 6, input_rate: 6, output_rate: 20}
              features=..32:
                policy: {qubits: null, layers: 3, input_scale: 1}
              # A qubit sees only its neighbours' inputs, which of so many say too little.
              features=33..:
                policy: {qubits: 8, layers: 2, input_layer: true, input_rate: 3}
                when:
                  given=policy.qubits:
                    when:
                      policy.qubits=null:
                        policy: {input_layer: false}
