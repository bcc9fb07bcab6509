max_rules: 48
new_conditions: 14
