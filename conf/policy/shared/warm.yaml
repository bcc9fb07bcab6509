# The keys that rbm, dbm and qbm share under ddqn.
_target_: qexp.policies.boltzmann.BoltzmannMachine
kind: warm
wiring: all  # layered: the state feeds only the first layer and the action only the last
beta: 1  # inverse temperature
# The first weights: how much the state and the action move a hidden unit's field, the deviation
# of the couplings between layers, and each hidden unit's bias.
state_scale: 0.7
action_scale: 0.5
coupling_scale: 0.05
hidden_bias: 0
# Learning rates, as multiples of optimizer.learning_rate.
action_rate: 0.5
coupling_rate: 0.05
chill: 40  # an action is drawn this many times colder than values are sampled
test_draws: 16  # a tested action is the best of this many draws; training takes one

when:
  # Each hidden unit begins nearly off, and so can come to stand for the action of a few states.
  controls=whole: {state_scale: 1.1, action_scale: 0.15, hidden_bias: -2.3, action_rate: 0.4}
