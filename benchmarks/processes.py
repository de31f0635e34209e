"""Timing a call, or a whole command with its peak memory. Runs on Linux and macOS."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

# A child's peak memory starts at its parent's, so commands are started by a process that holds nothing.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - started, peak)
"""


class Run(NamedTuple):
    seconds: float
    peak_bytes: float  # of the largest process


def seconds(work, *arguments, **options) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def least_seconds(work, *arguments, calls=3) -> float:
    """Of several calls, since the first may have to load something."""
    return min(seconds(work, *arguments) for _ in range(calls))


def python(*arguments: object, environment: dict[str, str] | None = None) -> Run:
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | (environment or {}), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return Run(*map(float, done.stdout.split()))
