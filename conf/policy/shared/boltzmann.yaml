# The keys that rbm, dbm and qbm share.
defaults:
  - _self_
  - optional /tuned/boltzmann@_here_: ${env}

kind: cold  # for td; optimizer=ddqn brings the warm kind
wiring: all  # layered: the state feeds only the first layer and the action only the last
units: binary  # a state's or action's unit is 1 or 0; spin: +1 or -1
step: scaled  # a step at rate 1 closes the error; plain: the rate times the gradient
beta: 2  # inverse temperature
# Sizes of the first weights. Where the action's weights dominate, each action
# has its own hidden pattern, and learning one action's value hardly disturbs the others'.
state_scale: 3
action_scale: 100
coupling_scale: 3
shared_rate: 0.05  # relative speed of the weights that all states share
reward_scale: 1  # energy per unit of reward; aim for returns in the hundreds
batch: 16  # updates whose machines are sampled in one call; 1: a call per update
