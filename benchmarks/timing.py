"""Timing shared by the benchmarks."""

import subprocess
import sys
import time


def seconds(function, repeats=1):
    """The least wall time over some calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def side_by_side(ours, theirs, repeats):
    """The least time of each, taking turns so that both see the same machine."""
    pairs = [(seconds(ours), seconds(theirs)) for _ in range(repeats)]
    return tuple(min(times) for times in zip(*pairs, strict=True))


def in_fresh_process(code):
    """Wall time and peak resident memory (MB) of a new Python process. Linux only."""
    peak = "print([line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line][0])"
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", f"{code}\n{peak}"], text=True)
    return time.perf_counter() - start, int(output.split()[-1]) / 1024
