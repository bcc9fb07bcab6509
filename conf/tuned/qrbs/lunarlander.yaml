max_rules: 8
