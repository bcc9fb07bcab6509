"""Three ways to score a policy: Gymnasium, a compiled twin, and dynamic programming."""
