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
from pathlib import Path

import psutil
from pyspark.sql import Row, SparkSession

import spark_gpu
from benchmarks import tpch_data


@dataclass
class Results:
    seconds: dict[int, float] = field(default_factory=dict)
    """Of each query's last pass."""
    answers: dict[int, list[Row]] = field(default_factory=dict)
    peak_bytes: int = 0


def main() -> int:
    options = _parse_options()
    tpch_data.tables(options.scale)
    results = []
    for plugin in (False, True):
        # A process for each engine, so that neither warms the other's JVM.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            results.append(process.submit(_run_engine, options, plugin).result())
    return _report(*results)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", default="1")
    parser.add_argument("--queries", type=int, nargs="+", default=list(tpch_data.QUERIES))
    parser.add_argument("--passes", type=int, default=2, help="the last one is reported")
    parser.add_argument("--partitions", type=int, default=8, help="of a shuffle")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--memory", type=int, default=8, help="GiB; the plugin's JVM gets half")
    parser.add_argument("--device", default="host")
    parser.add_argument("--cold", action="store_true", help="start with an empty kernel cache")
    return parser.parse_args()


def _run_engine(options: argparse.Namespace, plugin: bool) -> Results:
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
        results.peak_bytes = sum(map(_peak_bytes, psutil.Process().children(recursive=True)))
    return results


def _session(options: argparse.Namespace, plugin: bool, scratch: str) -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = (
        SparkSession.Builder()
        .master(f"local[{options.cores}]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.memory", f"{options.memory * (512 if plugin else 1024)}m")
        .config("spark.log.level", "ERROR")
        .config("spark.ui.enabled", False)
        .config("spark.ui.showConsoleProgress", False)
        .config("spark.sql.shuffle.partitions", options.partitions)
        .config("spark.sql.warehouse.dir", f"{scratch}/warehouse")
    )
    if not plugin:
        return builder.getOrCreate()
    builder = builder.config("spark.gpu.device", options.device).config(
        "spark.gpu.fallback", "fail"
    )
    if options.cold:
        builder = builder.config("spark.gpu.cache.dir", f"{scratch}/kernels")
    return spark_gpu.configure(builder).getOrCreate()


def _peak_bytes(process: psutil.Process) -> int:
    """The high-water mark of resident memory, which only Linux keeps."""
    with suppress(OSError):
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return 0


def _report(spark: Results, plugin: Results) -> int:
    def row(name: str, plain: float, accelerated: float, note: str) -> None:
        print(f"| {name} | {plain:.1f} | {accelerated:.1f} | {plain / accelerated:.1f} | {note} |")

    wrong = [query for query, rows in spark.answers.items() if rows != plugin.answers[query]]
    print("\n| query | Spark, s | plugin, s | ratio | answer |\n| --- | --: | --: | --: | --- |")
    for query, seconds in spark.seconds.items():
        row(f"Q{query}", seconds, plugin.seconds[query], "DIFFERS" if query in wrong else "equal")
    row("total", sum(spark.seconds.values()), sum(plugin.seconds.values()), "")
    peaks = (f"{engine.peak_bytes / 2**30:.1f} GiB" for engine in (spark, plugin))
    print("\nPeak resident memory: Spark {}; plugin, JVM and worker together, {}".format(*peaks))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
