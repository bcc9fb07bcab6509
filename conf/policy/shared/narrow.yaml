# A wide circuit is cheap only on exact, and only while each observable depends on few qubits.
# Where that is in doubt, vqc keeps four qubits unless the user has chosen their number.
when:
  given=policy.qubits,init: {}
  policy=mlp: {}
  optimizer=reinforce,ddqn,cmaes: {}
  size=small: {}
  size=shipped:
    when:
      optimizer=sac: &where_in_doubt
        when:
          backend=aer,aer_shots,aer_noisy,density,ibm:
            policy: {qubits: 4}
            why_chosen:
              qubits: 4 qubits, since a wider circuit is slow on this backend or may not fit its device
          policy.layers=6..: &narrow
            policy: {qubits: 4}
            why_chosen:
              qubits: 4 qubits, since a wider circuit of this shape is slow to simulate
          policy.entangler=cz_all,cx_ring,cx_line: *narrow
          policy.staircase=true: *narrow
          given=policy.readout:
            when:
              policy.readout=z,zz: {}
              otherwise: *narrow
  otherwise: *where_in_doubt
