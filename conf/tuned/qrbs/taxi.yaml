max_rules: 48
