# What other groups' options add under encoding=sharp. An env's tuned values go over these.
qrbs:
  _target_: qexp.policies.rule_list.RuleList  # the first rule that holds decides
  max_conditions: 4  # in one rule
search:
  parsimony: 0.25  # what each rule and term must earn in training, in standard errors of the score
  slack: 1  # the standard errors of validation score that pruning may give up in all
chc:
  refine: 0.3
  lifetime: 0  # iterations after which the search starts over, keeping only the champion; 0: never
  polish: 64  # the most iterations for which CMA-ES works on the best rules' numbers; 0: none
  polish_every: 20  # generations
  polish_episodes: 8  # per candidate, new in each iteration
  polish_doublings: 0  # how often those episodes double, at even intervals of the search
  polish_steps: null  # cuts a polish's episodes short, which saves time in a slow env
distill:
  samples: 40000
  iterations: 10  # rules ask the teacher again about the states that they reach
