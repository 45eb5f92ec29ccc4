"""What the plugin costs a session's start and a small query, and from what size it repays that.

python -m benchmarks.small_queries [--rounds 3]
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from pyspark.sql import SparkSession

import spark_gpu
from spark_gpu.bench.engines import local_builder
from spark_gpu.bench.tables import table
from spark_gpu.cli.demo_data import QUERIES, write_tables
from spark_gpu.jar import build_jar

_SIZES = 1_000, 100_000, 500_000, 2_000_000
_REPEATS = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="sessions to start each way")
    rounds = parser.parse_args().rounds
    build_jar()
    runs: dict[bool, list[list[float]]] = {False: [], True: []}
    for is_on in [False, True] * rounds:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            runs[is_on].append(process.submit(_with_defaults, is_on).result())
    plain, plugin = (map(median, zip(*runs[is_on], strict=True)) for is_on in runs)
    steps = "start a session", "query a thousand rows"
    rows = [
        [step, f"{a * 1000:.0f}", f"{b * 1000:.0f}"]
        for step, a, b in zip(steps, plain, plugin, strict=True)
    ]
    print(table(["with default settings", "Spark, ms", "plugin, ms"], rows), end="\n\n", flush=True)
    header = ["rows", "MiB", "Spark, ms", "device, ms", "device with no kernel cached, ms"]
    print(table(header, _by_size()))


def _with_defaults(is_on: bool) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        builder = local_builder(os.cpu_count() or 1, scratch)
        with (spark_gpu.configure(builder) if is_on else builder).getOrCreate() as spark:
            started = time.perf_counter() - start
            _register(spark, Path(scratch), 1000)
            query = next(iter(QUERIES.values()))
            return [started, median(_seconds(spark, query) for _ in range(_REPEATS))]


def _by_size() -> list[list[str]]:
    """The mean of the demo's queries, at their best of three."""
    rows: list[list[str]] = []
    with tempfile.TemporaryDirectory() as scratch:
        builder = local_builder(os.cpu_count() or 1, scratch)
        builder.config("spark.gpu.minInputBytes", 0).config("spark.gpu.cache.dir", f"{scratch}/k")
        with spark_gpu.configure(builder).getOrCreate() as spark:

            def mean(is_on: bool, tries: int) -> str:
                spark.conf.set("spark.gpu.enabled", is_on)
                best = [min(_seconds(spark, q) for _ in range(tries)) for q in QUERIES.values()]
                return f"{sum(best) / len(best) * 1000:.0f}"

            for size in _SIZES:
                nbytes = _register(spark, Path(scratch) / str(size), size)
                plain, cold = mean(False, 3), "" if rows else mean(True, 1)
                rows.append([f"{size:,}", f"{nbytes / 2**20:.1f}", plain, mean(True, 3), cold])
    return rows


def _register(spark: SparkSession, folder: Path, rows: int) -> int:
    """Returns the size of the files."""
    folder.mkdir(exist_ok=True)
    for name, path in write_tables(folder, rows).items():
        spark.read.parquet(str(path)).createOrReplaceTempView(name)
    return sum(file.stat().st_size for file in folder.rglob("*.parquet"))


def _seconds(spark: SparkSession, query: str) -> float:
    start = time.perf_counter()
    spark.sql(query).collect()
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
