# @package _global_
when:
  policy=qrbs:
    policy: {max_rules: 6}
    optimizer: {episodes: 10}
