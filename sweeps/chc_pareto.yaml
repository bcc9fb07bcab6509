# Return against the number of rules, over the two soft encodings.
base: [policy=qrbs, optimizer=chc, optimizer.early_stop=false, optimizer.iterations=100]
objective:
  validation.mean: maximize
  size: minimize
space:
  policy.max_rules: {type: int, low: 1, high: 10}
  encoding: {type: choice, choices: [angle, learned]}
  encoding.qubits: {type: int, low: 1, high: 3, when: {encoding: learned}}
