"""The Spark that benchmarks start: quiet, and on loopback."""

from __future__ import annotations

import os
import sys

from pyspark.sql import SparkSession


def local_builder(cores: int, scratch: str) -> SparkSession.Builder:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    return (
        SparkSession.Builder()
        .master(f"local[{cores}]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.log.level", "ERROR")
        .config("spark.ui.enabled", False)
        .config("spark.ui.showConsoleProgress", False)
        .config("spark.sql.warehouse.dir", f"{scratch}/warehouse")
    )
