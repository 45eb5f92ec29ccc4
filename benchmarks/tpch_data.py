"""TPC-H for the benchmark and the tests."""

from __future__ import annotations

from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from benchmarks import tpc

QUERIES = range(1, 23)


def tables(scale: str) -> Path:
    return tpc.tables("tpch", scale)


def register(spark: SparkSession, scale: str) -> None:
    tpc.register(spark, tables(scale))


def query(spark: SparkSession, number: int) -> DataFrame:
    """Q15 is three statements: a view, the query, and dropping the view."""
    frames = {
        text.split()[0].lower(): spark.sql(
            text.replace("create view", "create or replace temp view")
        )
        for text in tpc.statements("tpch", number)
    }
    return frames["select"]
