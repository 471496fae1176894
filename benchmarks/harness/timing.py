"""One way to time both sides."""

import gc
import time
from typing import NamedTuple

REPEAT_SECONDS = 0.2
MOST_REPEATS = 5


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float


def timed(work, *arguments):
    """The timing and the result of one call. As in timeit, the garbage collector stays out of it."""
    gc.disable()
    try:
        cpu, wall = time.process_time(), time.perf_counter()
        result = work(*arguments)
        return Timing(time.perf_counter() - wall, time.process_time() - cpu), result
    finally:
        gc.enable()


def best_timed(work, prepare=tuple):
    """The best of a few calls if they are short, each with fresh arguments from the untimed `prepare`."""
    timings = []
    while len(timings) < MOST_REPEATS and sum(timing.seconds for timing in timings) < REPEAT_SECONDS:
        timing, result = timed(work, *prepare())
        timings.append(timing)
    return min(timings), result
