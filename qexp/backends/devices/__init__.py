"""Paid devices: their jobs, budgets and ledger, and dry runs that only count."""
