# The keys that rbm, dbm and qbm share.
defaults:
  - _self_
  - optional /tuned/boltzmann@_here_: ${env}

wiring: all  # layered: the state feeds only the first layer and the action only the last
beta: 2  # inverse temperature
weight_scale: 30  # standard deviation of the first state and action weights
coupling_scale: 10  # the same between hidden layers
shared_rate: 0.05  # relative speed of the weights that all states share
reward_scale: 1  # energy per unit of reward; aim for returns in the hundreds
