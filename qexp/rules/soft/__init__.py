"""Soft rules, as the rule-system paper has them: MCX gates on rotated input qubits."""
