# The run folder only.
_target_: qexp.tracking.base.Logger
