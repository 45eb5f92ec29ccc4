"""Times TPC-H on plain Spark and with the plugin, one after the other, and checks the answers.

Run it as `python -m benchmarks.tpch`, on a machine that is doing nothing else.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing import get_context

import psutil
from pyspark.sql import Row, SparkSession

import spark_gpu
from benchmarks import tpch_data
from benchmarks.memory import peak_resident_bytes, worker_usage
from benchmarks.session import local_builder


@dataclass
class Results:
    seconds: dict[int, float] = field(default_factory=dict)
    """Of each query's last pass."""
    answers: dict[int, list[Row]] = field(default_factory=dict)
    peak_bytes: dict[str, int] = field(default_factory=dict)


def main() -> int:
    options = _parse_options()
    tpch_data.tables(options.scale)
    spark = _in_own_process(options, None)
    plugin = {"spark.gpu.device": options.device, "spark.gpu.fallback": "fail"}
    is_equal = _report(spark, _in_own_process(options, plugin))
    if options.limits:
        keys = "spark.gpu.memory.limit", "spark.gpu.memory.hostLimit"
        limited = plugin | dict(zip(keys, options.limits, strict=True))
        is_equal &= _report(spark, _in_own_process(options, limited))
    return 0 if is_equal else 1


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", default="1")
    parser.add_argument("--queries", type=int, nargs="+", default=list(tpch_data.QUERIES))
    parser.add_argument("--passes", type=int, default=2, help="the last one is reported")
    parser.add_argument("--partitions", type=int, default=8, help="of a shuffle")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument(
        "--memory", type=int, default=8, help="GiB; half each for a JVM and its worker"
    )
    parser.add_argument("--device", default="host")
    parser.add_argument("--cold", action="store_true", help="start with an empty kernel cache")
    parser.add_argument(
        "--limits",
        nargs=2,
        metavar=("DEVICE", "HOST"),
        help="run the plugin once more within these sizes of memory, such as 512m 1g",
    )
    return parser.parse_args()


def _in_own_process(options: argparse.Namespace, plugin: dict[str, str] | None) -> Results:
    """So that no engine warms another's JVM. `plugin` holds its settings, if it is on."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_run_engine, options, plugin).result()


def _run_engine(options: argparse.Namespace, plugin: dict[str, str] | None) -> Results:
    results = Results()
    with tempfile.TemporaryDirectory() as scratch, _session(options, plugin, scratch) as spark:
        tpch_data.register(spark, options.scale)
        for number in range(1, options.passes + 1):
            print(f"{'plugin' if plugin else 'Spark'}, pass {number}:", end="", flush=True)
            for query in options.queries:
                start = time.perf_counter()
                results.answers[query] = spark.sql(tpch_data.query(query)).collect()
                results.seconds[query] = time.perf_counter() - start
                print(f" Q{query} {results.seconds[query]:.1f}", end="", flush=True)
            print()
        for process in psutil.Process().children(recursive=True):
            # Spark's launcher may leave a shell behind as a zombie.
            with suppress(psutil.NoSuchProcess):
                if process.name() == "java":
                    results.peak_bytes["JVM"] = peak_resident_bytes(process.pid)
                elif "spark_gpu.worker" in process.cmdline():
                    results.peak_bytes["worker"] = peak_resident_bytes(process.pid)
        if plugin:
            usage = worker_usage(spark)
            results.peak_bytes |= {pool: usage[pool]["peak"] for pool in ("device", "borrowed")}
    return results


def _session(
    options: argparse.Namespace, plugin: dict[str, str] | None, scratch: str
) -> SparkSession:
    builder = (
        local_builder(options.cores, scratch)
        .config("spark.driver.memory", f"{options.memory * (512 if plugin else 1024)}m")
        .config("spark.sql.shuffle.partitions", options.partitions)
    )
    if not plugin:
        return builder.getOrCreate()
    builder = builder.config("spark.gpu.memory.hostLimit", f"{options.memory * 512}m")
    if options.cold:
        builder = builder.config("spark.gpu.cache.dir", f"{scratch}/kernels")
    return spark_gpu.configure(builder.config(map=dict(plugin))).getOrCreate()


def _report(spark: Results, plugin: Results) -> bool:
    """Prints the times, and returns whether all answers are equal."""

    def row(name: str, plain: float, accelerated: float, note: str) -> None:
        print(f"| {name} | {plain:.1f} | {accelerated:.1f} | {plain / accelerated:.1f} | {note} |")

    wrong = [query for query, rows in spark.answers.items() if rows != plugin.answers[query]]
    print("\n| query | Spark, s | plugin, s | ratio | answer |\n| --- | --: | --: | --: | --- |")
    for query, seconds in spark.seconds.items():
        row(f"Q{query}", seconds, plugin.seconds[query], "DIFFERS" if query in wrong else "equal")
    row("total", sum(spark.seconds.values()), sum(plugin.seconds.values()), "")
    for name, engine in ("Spark", spark), ("plugin", plugin):
        peaks = ", ".join(f"{part} {size / 2**20:.0f}" for part, size in engine.peak_bytes.items())
        print(f"\nPeak memory of {name}, in MiB: {peaks}", flush=True)
    return not wrong


if __name__ == "__main__":
    sys.exit(main())
