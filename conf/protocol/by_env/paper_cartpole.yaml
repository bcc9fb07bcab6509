# @package _global_
when:
  policy=qrbs:
    env: {shipped: {solved: 500}}
    policy: {max_rules: 6}
    optimizer: {episodes: 100}
