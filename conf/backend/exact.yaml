# Closed forms, with no sampling.
_target_: qexp.backends.exact.Exact
