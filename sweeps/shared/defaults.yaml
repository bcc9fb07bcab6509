# What a sweep file need not say. Any of these can be set on the command line, as sweep.trials=50.
base: []  # overrides for every trial; the command line's own come after them
objective:  # keys of result.json, averaged over the seeds; two or more give a Pareto front
  validation.mean: maximize
sampler: tpe  # tpe, random, grid or nsga2
pruner: median  # median, halving or none; studies with several objectives are not pruned
trials: 30  # the study's total
seeds: 3  # per trial
confirm_seeds: 5  # fresh seeds on which the winner and the defaults are compared
workers: 1  # processes on this machine
dir: null  # null: a folder under outputs/sweeps that the same command finds again
storage: null  # null: a journal file in `dir`; or postgresql://USER:PASSWORD@HOST/DATABASE
sampler_seed: 0
