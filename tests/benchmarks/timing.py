"""How every row of the benchmark is timed."""

import tracemalloc
from time import perf_counter
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    peer: str
    ours: float  # Seconds.
    theirs: float
    agree: bool
    memory: float | None = None  # Our peak, in bytes, beyond the input.


def fastest(job, repeats):
    """The best time of several, and the answer."""
    times = []
    for _ in range(repeats):
        began = perf_counter()
        answer = job()
        times.append(perf_counter() - began)
    return min(times), answer


def peak_memory(job):
    """numpy reports its arrays to tracemalloc."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def race(work, ours, peers, agree, repeats=3):
    """Us against the fastest of the peers whose answers agree with ours."""
    time, answer = fastest(ours, repeats)
    entries = []
    for name, peer in peers.items():
        theirs, reply = fastest(peer, 1)
        if theirs < 5 * time + 1:
            theirs = min(theirs, fastest(peer, repeats)[0])
        entries.append((not agree(answer, reply), theirs, name))
    differs, theirs, name = min(entries)
    ended = perf_counter() + 2
    while perf_counter() + repeats * (time + theirs) < ended:  # By turns, so that a slow spell hits both.
        time, theirs = min(time, fastest(ours, repeats)[0]), min(theirs, fastest(peers[name], repeats)[0])
    return Row(work, name, time, theirs, not differs, peak_memory(ours))
