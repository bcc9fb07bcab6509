max_rules: 62
new_conditions: 20
