# @package _global_
when:
  policy=qrbs:
    policy: {max_rules: 8}
    optimizer: {episodes: 100, population: 20, elite_copies: 10, divergence: 0.35, iterations: 500}
