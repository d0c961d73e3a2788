"""Every public feature from C, R and Julia, beside its best peer. Run it as `make bench-features`.

Each contestant is a process that reads lines of `case seconds file`. It repeats the case on the
file's cohort for that long, and answers with the median time of a run, or `inf` if it lacks the
case. A file holds doubles: the numbers of bags and features, each bag's size, each bag's outcome,
the points column after column, and a shuffle of the rows.
"""
