"""TPC-DS for the tests."""

from __future__ import annotations

from pathlib import Path

from pyspark.sql import SparkSession

from benchmarks import tpc

QUERIES = range(1, 100)


def tables(scale: str) -> Path:
    return tpc.tables("tpcds", scale)


def register(spark: SparkSession, scale: str) -> None:
    tpc.register(spark, tables(scale))


def statements(number: int) -> list[str]:
    """Queries 14, 23, 24 and 39 have two."""
    return tpc.statements("tpcds", number)
