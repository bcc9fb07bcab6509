budget: null  # the most jobs that this run may send; there is no default
retries: 3  # of a passing fault
retry_seconds: 5  # before the first retry, doubling after it
