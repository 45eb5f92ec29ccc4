"""Times a table of many small Parquet files on plain Spark and with the plugin, in one session.

    python -m benchmarks.small_files [--files 5000] [--rows 100]

Spark writes the table. It is listed once, outside the times, since both sides list it alike.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time

import psutil
from pyspark.sql import DataFrame, SparkSession

import spark_gpu
from spark_gpu.bench.engines import local_builder

COLUMNS = [
    "id",
    "int(id % 50) AS shop",
    "concat('item ', id % 997) AS item",
    "md5(string(id)) AS receipt",
    "CAST(id % 9973 / 7 AS DECIMAL(9,2)) AS price",
    "IF(id % 9 = 0, NULL, id / 8) AS weight",
    "date_add(DATE '2024-01-01', int(id % 365)) AS day",
    "timestamp_seconds(1700000000 + id) AS paid",
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--rows", type=int, default=100, help="in each file")
    parser.add_argument("--passes", type=int, default=3, help="the fastest one counts")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--device", default="host")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, _session(options, scratch) as spark:
        table = _table(spark, f"{scratch}/table", options.files, options.rows)
        measures = ["sum(id)", "sum(price)", *(f"max({name})" for name in table.columns)]
        answers, times = set(), {False: list[tuple[float, float]](), True: []}
        for plugin in (False, True) * options.passes:
            spark.conf.set("spark.gpu.enabled", plugin)
            start, busy = time.perf_counter(), _cpu_seconds()
            answers.add(table.selectExpr("count(*)", *measures).collect()[0])
            times[plugin].append((time.perf_counter() - start, _cpu_seconds() - busy))

    print("| time | Spark, s | plugin, s | ratio |\n| --- | --: | --: | --: |")
    for at, clock in enumerate(("elapsed", "CPU")):
        plain, accelerated = (min(each[at] for each in passes) for passes in times.values())
        print(f"| {clock} | {plain:.2f} | {accelerated:.2f} | {plain / accelerated:.1f} |")
    if len(answers) > 1:
        print(f"The answers differ: {answers}")
    return int(len(answers) > 1)


def _session(options: argparse.Namespace, scratch: str) -> SparkSession:
    builder = (
        local_builder(options.cores, scratch)
        .config("spark.gpu.device", options.device)
        .config("spark.gpu.fallback", "fail")
    )
    return spark_gpu.configure(builder).getOrCreate()


def _table(spark: SparkSession, folder: str, files: int, rows: int) -> DataFrame:
    spark.conf.set("spark.gpu.enabled", False)
    frame = spark.range(0, files * rows, 1, 1).selectExpr(*COLUMNS)
    frame.write.option("maxRecordsPerFile", rows).parquet(folder)
    table = spark.read.parquet(folder)
    assert len(table.inputFiles()) == files
    return table


def _cpu_seconds() -> float:
    """Of the JVM and the worker."""
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


if __name__ == "__main__":
    sys.exit(main())
