# Hydra's own settings, for config.yaml and for complete configs such as a study's best.yaml.
defaults:
  - _self_
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

hydra:
  output_subdir: null
  job:
    name: qexp
    chdir: false
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}_${env.name}_${policy.name}_${qexp.token:}
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}_multirun_${qexp.token:}
    subdir: ${hydra.job.num}
