"""What `qexp --help` says, and the verbs that there are."""

HELP = """\
Train a quantum reinforcement learning policy, and score it on fresh episodes.

  qexp                                   CartPole, with a rule system
  qexp env=acrobot backend=aer           choose any option of any group
  qexp optimizer.population=100 seed=3   set any key (--cfg job shows them all)
  qexp policy=mlp budget.seconds=30      stop at a budget of seconds or env_steps
  qexp init=RUN env.max_steps=1000       start from a trained policy
  qexp -m env=cartpole,acrobot 'seed=range(5)'
  qexp sweep=chc env=mountaincar         tune with Optuna
  qexp experiment=rule_systems_paper     a named set of runs

groups: env, encoding, policy, optimizer, backend, curriculum, twin, logger, protocol, sweep,
  experiment

verbs:
"""
VERBS = {
    "list": ("", "every group's options, and which go together"),
    "resume": ("RUN", "continue a run; optimizer.iterations=N trains it further"),
    "evaluate": ("RUN... [overrides]", "test again on another backend, env or number of episodes"),
    "estimate": ("[RUN] [overrides]", "what training, or a test of RUN, would take on a device"),
    "predict": ("RUN ROWS.csv", "apply a dataset's policy to new rows, as CSV"),
    "explain": ("RUN...", "the policy in words and pictures"),
    "export": ("RUN...", "write policy.py, and OpenQASM, QPY or a dimod model"),
    "report": ("DIR...", "compare runs: a page, tables and figures for a paper"),
}
