# For an env whose steps are cheap, and where gradients settle for a poor policy that a search leaves.
when:
  policy=vqc,mlp:
    when:
      backend=exact:
        when:
          twin=auto:
            when:
              budget.env_steps=null,1000001..:
                choose: {optimizer: cmaes}
                when:
                  optimizer=cmaes:
                    why_chosen:
                      optimizer: optimizer=cmaes, since steps are cheap here and ppo stops short of the goal
