# @package _global_
policy: {max_rules: 6}
optimizer: {episodes: 10}
