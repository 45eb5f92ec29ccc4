"""`spark-gpu demo`: the same queries with the plugin off and on, over data made on the spot."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

from spark_gpu.cli.arguments import positive
from spark_gpu.cli.demo_data import QUERIES, write_tables
from spark_gpu.device import DeviceError, open_device
from spark_gpu.jar import BuildError
from spark_gpu.session import configure

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, Row, SparkSession


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=positive, default=10_000_000, help="sales to make up")
    parser.add_argument("--device", default="auto", help="as for spark.gpu.device")


def run(arguments: argparse.Namespace) -> int:
    try:
        device = open_device(arguments.device)
        print(f"Device: {device.name} ({device.description})", flush=True)
        print("Starting Spark", flush=True)
        spark = _start_spark(device.name)
    except (BuildError, DeviceError) as error:
        print(f"spark-gpu: {error}", file=sys.stderr)
        return 1
    with spark, tempfile.TemporaryDirectory(prefix="spark-gpu-demo-") as folder:
        print(f"Making {arguments.rows:,} sales", flush=True)
        for name, path in write_tables(Path(folder), arguments.rows).items():
            spark.read.parquet(str(path)).createOrReplaceTempView(name)
        return _compare(spark)


def _start_spark(device: str) -> SparkSession:
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise BuildError("the demo needs PySpark: pip install pyspark") from None

    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "8",
        "spark.gpu.device": device,
        "spark.gpu.fallback": "fail",
    }
    builder = SparkSession.Builder().master("local[*]").appName("spark-gpu demo")
    for key, value in settings.items():
        builder = builder.config(key, value)
    return configure(builder).getOrCreate()


def _compare(spark: SparkSession) -> int:
    print("Each query runs twice each way; the second run is timed.\n")
    print(f"{'query':<22}{'Spark':>9}{'plugin':>9}{'faster':>8}  answers")
    all_equal = True
    for name, sql in QUERIES.items():
        print(f"{name:<22}", end="", flush=True)
        _, expected, plain = _timed(spark, sql, enabled=False)
        frame, actual, accelerated = _timed(spark, sql, enabled=True)
        all_equal &= actual == expected
        print(f"{plain / accelerated:>7.1f}x  {'equal' if actual == expected else 'DIFFERENT'}")
    print(f"\nThe plan of the last query. Gpu* nodes ran on the device.\n{_outline(frame)}")
    return 0 if all_equal else 1


def _timed(spark: SparkSession, sql: str, enabled: bool) -> tuple[DataFrame, list[Row], float]:
    spark.conf.set("spark.gpu.enabled", enabled)
    spark.sql(sql).collect()
    start = time.perf_counter()
    frame = spark.sql(sql)
    rows = frame.collect()
    seconds = time.perf_counter() - start
    print(f"{seconds:>8.2f}s", end="", flush=True)
    return frame, rows, seconds


def _outline(frame: DataFrame, width: int = 100) -> str:
    plan: str = frame._jdf.queryExecution().executedPlan().executedPlan().treeString()
    return "\n".join(
        line if len(line) <= width else line[: width - 3] + "..." for line in plan.splitlines()
    )
