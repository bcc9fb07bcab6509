max_rules: 16
