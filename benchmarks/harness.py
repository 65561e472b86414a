"""Measure time and memory, and start temporary servers."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from scripts.neo4j_server import Neo4jServer
lazy import kg

KGRANK = str(Path(sys.executable).with_name("kgrank"))


def measure_seconds(
    function: Callable[[], object], repeats: int = 5, setup: Callable[[], object] = lambda: None, warmups: int = 1
) -> float:
    """The median of `repeats` runs, after `warmups` unmeasured runs that fill the caches."""
    times = []
    for _ in range(warmups + repeats):
        setup()
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warmups:])


def measure_interleaved(rounds: int, *functions: Callable[[], object]) -> list[float]:
    """Each function's median time. The runs are interleaved, so that background load affects all equally."""
    times = [[measure_seconds(function, 1, warmups=index == 0) for function in functions] for index in range(rounds)]
    return [statistics.median(function_times) for function_times in zip(*times, strict=True)]


def measure_peak_mib(command: Sequence[object]) -> int:
    """Run a command, and return its peak memory. Its parent must be small, because a child inherits the peak."""
    parent_script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-c", parent_script, *map(str, command)])) >> 10


def measure_command(command: Sequence[object], warmups: int = 0) -> tuple[float, int]:
    """The seconds and peak memory of one run of a slow command."""
    memory: list[int] = []
    return measure_seconds(lambda: memory.append(measure_peak_mib(command)), 1, warmups=warmups), memory[-1]


def run_command(command: Sequence[object]) -> None:
    subprocess.run([*map(str, command)], check=True, capture_output=True)


def print_timing(label: str, kgrank_seconds: float, peer: str, peer_seconds: float) -> None:
    ratio = peer_seconds / kgrank_seconds
    print(f"| {label} | {kgrank_seconds:.3g} s | {peer} | {peer_seconds:.3g} s | {ratio:.1f}x |", flush=True)


@contextmanager
def create_temp_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)


@contextmanager
def start_neo4j(heap: str = "2g") -> Iterator[Neo4jServer]:
    with create_temp_directory() as home, Neo4jServer(home, heap=heap) as server:
        os.environ.update(server.environment, NEO4J_DATABASE="neo4j")
        yield server


def make_uncached(graph: kg.Graph, call: Callable[[], object]) -> Callable[[], object]:
    """The call with its export and preparation, which an open graph would otherwise reuse."""
    return lambda: (graph._source.clear_cache(), call())
