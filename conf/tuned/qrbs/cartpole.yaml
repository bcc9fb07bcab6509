max_rules: 4
