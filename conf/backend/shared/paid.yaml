budget: null  # the most jobs that this run may send
budget_seconds: null  # the most device time; give this, the jobs, or both
retries: 3  # after a transient fault or a lost job
retry_seconds: 5  # before the first retry, doubling after it
