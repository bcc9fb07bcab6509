# @package _global_
when:
  policy=qrbs:
    policy: {max_rules: 10}
    optimizer: {episodes: 1000, population: 100}
