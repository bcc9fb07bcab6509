"""The simulator of noisy circuits.

`channels` turns gates and errors into linear maps, `fusion` joins those into a few passes, `shapes`
finds how much of the state each pass needs, and `schedule` lays the passes out for the compiled
code in `passes` and `kernels`. `simulator` and `program` are what backends call.
"""
