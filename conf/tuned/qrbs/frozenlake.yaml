max_rules: 6
