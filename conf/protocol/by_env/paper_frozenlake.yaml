# @package _global_
when:
  policy=qrbs:
    policy: {max_rules: 4}
    # Fitness is flat here until the lake is crossed, so preferring fewer rules would leave none.
    optimizer: {episodes: 1, prefer_small: false}
