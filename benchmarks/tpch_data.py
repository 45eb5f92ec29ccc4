"""TPC-H for the benchmark and the tests."""

from __future__ import annotations

import re
from pathlib import Path

from pyspark.sql import SparkSession

from benchmarks import tpc

QUERIES = range(1, 23)


def tables(scale: str) -> Path:
    return tpc.tables("tpch", scale)


def register(spark: SparkSession, scale: str) -> None:
    tpc.register(spark, tables(scale))


def query(number: int) -> str:
    """Query 15 makes a view and then reads it, which here is one statement."""
    first, *rest = tpc.statements("tpch", number)
    if view := re.match(r"create view (.*?) as\s(.*)", first, re.DOTALL):
        return f"with {view[1]} as ({view[2]}) {rest[0]}"
    return first


def small_query(number: int) -> str:
    """Below scale 1 no order is as large as query 18 asks, and an empty answer proves little."""
    return query(number).replace("> 313", "> 250")
