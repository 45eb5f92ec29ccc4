"""What a job is, and how an engine runs one and gives an answer that can be compared."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

from spark_gpu.answers.rows import Rows

Answer = Callable[[], Rows | None]
"""Called once the clock has stopped. None is an answer that cannot be checked."""


@dataclass(frozen=True)
class Shop:
    spark: SparkSession
    folder: Path
    output: str
    """Where a job writes its files."""

    def path(self, table: str) -> str:
        return str(self.folder / table)

    def table(self, name: str) -> DataFrame:
        return self.spark.read.parquet(self.path(name))


@dataclass(frozen=True)
class Job:
    run: Callable[[Shop], DataFrame | Rows | None]
    """Gives a small result, or else writes files."""
    sql: str | None
    """For DuckDB, with `{data}` and `{output}` for the folders."""
    writes: str | None
    """The format of the files."""
    prepare: Callable[[Shop], None] | None
    """Runs on plain Spark before the clock starts, to make the table that the job changes."""


_JOBS: dict[str, Job] = {}


def jobs() -> dict[str, Job]:
    """By name. Their modules are imported only now, since one needs pandas."""
    for module in "files", "delta", "transforms", "user_code":
        import_module(f"{__package__}.{module}")
    return _JOBS


def job(
    sql: str | None = None, writes: str | None = None, prepare: Callable[[Shop], None] | None = None
) -> Callable[[Any], Any]:
    def register(run: Any) -> Any:
        _JOBS[run.__name__.replace("_", "-")] = Job(run, sql, writes, prepare)
        return run

    return register


def before_on_spark(spark: SparkSession, folder: Path, scratch: str, name: str) -> None:
    output = f"{scratch}/output"
    shutil.rmtree(output, ignore_errors=True)
    if prepare := jobs()[name].prepare:
        with _plain(spark):
            prepare(Shop(spark, folder, output))


def on_spark(spark: SparkSession, folder: Path, scratch: str, name: str) -> Answer:
    chosen, output = jobs()[name], f"{scratch}/output"
    result = chosen.run(Shop(spark, folder, output))
    rows = result.collect() if isinstance(result, DataFrame) else result

    def answer() -> Rows:
        spark.catalog.clearCache()
        if chosen.writes is None:
            return _in_order(rows or ())
        digest = _digest(spark, chosen.writes, output)
        shutil.rmtree(output)
        return digest

    return answer


def on_duckdb(database: Any, folder: Path, scratch: str, name: str) -> Answer:
    chosen = jobs()[name]
    assert chosen.sql is not None
    data, output = (str(each).replace("'", "''") for each in (folder, f"{scratch}/output"))
    rows = database.execute(
        chosen.sql.replace("{data}", data).replace("{output}", output)
    ).fetchall()

    def answer() -> Rows | None:
        shutil.rmtree(f"{scratch}/output", ignore_errors=True)
        return None if chosen.writes else _in_order(rows)

    return answer


def _in_order(rows: Rows) -> Rows:
    return sorted(map(tuple, rows), key=lambda row: [str(value) for value in row])


def _digest(spark: SparkSession, format: str, output: str) -> Rows:
    """The count and a hash of the written rows, in any order, as plain Spark reads them."""
    with _plain(spark):
        rows = spark.read.load(output, format if format in ("parquet", "delta") else "text")
        # Spark hashes no map.
        columns = [f.map_entries(n) if t.startswith("map") else f.col(n) for n, t in rows.dtypes]
        hashes = f.xxhash64(*columns).cast("decimal(38,0)")
        return [tuple(rows.agg(f.count("*"), f.sum(hashes)).collect()[0])]


@contextmanager
def _plain(spark: SparkSession) -> Iterator[None]:
    spark.conf.set("spark.gpu.enabled", "false")
    try:
        yield
    finally:
        spark.conf.unset("spark.gpu.enabled")
