"""How every job is timed."""

from statistics import median
from time import perf_counter
from typing import NamedTuple

RUNS = 5


class Timing(NamedTuple):
    seconds: float
    answer: list[float]  # The estimates, by which two tools are checked to agree.


def timed(job, calls=1):
    """The median of several runs. A job too short to time is called many times in each."""
    times = []
    for _ in range(RUNS):
        began = perf_counter()
        for _ in range(calls):
            answer = job()
        times.append((perf_counter() - began) / calls)
    return Timing(median(times), [float(number) for number in answer])
