# A qubit per yes-or-no condition, so that the rules mean just what they say.
defaults:
  - _self_
  - optional /tuned/sharp@_here_: ${env}

_target_: qexp.encodings.sharp.Sharp
terms: 4  # the most features in one weighted sum; 1: plain thresholds

when:
  size=real:
    when:
      # The borders between a network's actions are close to planes in many of the features.
      actions=listed: {terms: 8}
