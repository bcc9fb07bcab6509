# @package _global_
policy: {max_rules: 4}
optimizer: {episodes: 1}
