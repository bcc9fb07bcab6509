# An env of real size could take hours, so a run gets a budget unless the user has set its length.
when:
  given=budget,budget.env_steps,budget.seconds,optimizer.iterations: {}
  backend=ibm,dwave: {}  # a device has budgets of its own, and its queue must not count
  twin=learned: {}
  otherwise:
    when:
      size=real: &default_budget
        budget: {env_steps: 300000, cutoff: 420}
        why_chosen:
          budget: 300,000 env steps or at most 7 minutes of training, since no budget was given
      size=shipped:
        when:
          optimizer=sac: *default_budget
