"""Starts each engine on the same tables, with the same cores and memory."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from spark_gpu.answers.rows import Rows
from spark_gpu.bench import comet
from spark_gpu.bench.etl.delta import delta_settings
from spark_gpu.bench.etl.job import Answer, before_on_spark, on_duckdb, on_spark
from spark_gpu.bench.workload import Workload
from spark_gpu.session import configure


@dataclass(frozen=True)
class Setup:
    workload: Workload
    cores: int
    memory_mib: int
    partitions: int
    plugin_conf: Mapping[str, str] = field(default_factory=dict)
    cold: bool = False
    """Whether the plugin starts with an empty kernel cache."""
    comet_jar: Path | None = None
    delta_jars: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Engine:
    version: str
    run: Callable[[str], Rows | Answer]
    """Takes a query's SQL, or a job's name."""
    counters: Callable[[], dict[str, int]] = dict
    """Running totals: `task` and the plugin's `gil`, in nanoseconds, and its `Profile`."""
    report: Callable[[str], Any] | None = None
    """Asks the plugin's worker for a report, by the name of the call."""
    prepare: Callable[[str], None] = lambda _: None
    """Takes the same as `run`, and is called before the clock starts."""


def local_builder(cores: int, scratch: str) -> SparkSession.Builder:
    """A builder for a local Spark that logs only errors and binds to loopback."""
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


def worker_report(spark: SparkSession, subject: str) -> Any:
    """A local session's worker's reply to a call without arguments: see protocol.md."""
    return json.loads(_worker(spark).report(subject))


def _worker(spark: SparkSession) -> Any:
    jvm: Any = spark._jvm
    return jvm.org.apache.spark.sql.sparkgpu.worker.Worker.get()


def spark_builder(setup: Setup, scratch: str, heap_mib: int) -> SparkSession.Builder:
    return (
        local_builder(setup.cores, scratch)
        .config("spark.driver.memory", f"{heap_mib}m")
        .config("spark.sql.shuffle.partitions", setup.partitions)
        .config(map={**delta_settings(setup.delta_jars)} if setup.delta_jars else {})
    )


def _runner(setup: Setup, spark: SparkSession, scratch: str) -> Callable[[str], Rows | Answer]:
    if setup.workload.has_jobs:
        return lambda name: on_spark(spark, setup.workload.folder(), scratch, name)
    setup.workload.register(spark)
    return lambda sql: [tuple(row) for row in spark.sql(sql).collect()]


def _preparer(setup: Setup, spark: SparkSession, scratch: str) -> Callable[[str], None]:
    if setup.workload.has_jobs:
        return lambda name: before_on_spark(spark, setup.workload.folder(), scratch, name)
    return lambda _: None


def _task_time(spark: SparkSession) -> dict[str, int]:
    jvm: Any = spark._jvm
    totals = jvm.org.apache.spark.executor.Executor.executorSourceLocalModeOnly()
    parts = totals.METRIC_DESERIALIZE_TIME(), totals.METRIC_RUN_TIME()
    return {"task": sum(part.getCount() for part in parts) * 10**6}


@contextmanager
def _spark(setup: Setup, scratch: str) -> Iterator[Engine]:
    with spark_builder(setup, scratch, setup.memory_mib).getOrCreate() as spark:
        yield Engine(
            spark.version,
            _runner(setup, spark, scratch),
            lambda: _task_time(spark),
            prepare=_preparer(setup, spark, scratch),
        )


@contextmanager
def _plugin(setup: Setup, scratch: str) -> Iterator[Engine]:
    half = setup.memory_mib // 2
    conf = {"spark.gpu.memory.hostLimit": f"{half}m"}
    if not setup.workload.has_jobs:
        conf["spark.gpu.fallback"] = "fail"
    if setup.cold:
        conf["spark.gpu.cache.dir"] = f"{scratch}/kernels"
    builder = spark_builder(setup, scratch, half).config(map={**conf, **setup.plugin_conf})
    with configure(builder).getOrCreate() as spark:
        yield Engine(
            f"{version('spark-gpu')} on {_worker(spark).device()}",
            _runner(setup, spark, scratch),
            lambda: (
                _task_time(spark) | worker_report(spark, "profile") | worker_report(spark, "gil")
            ),
            lambda subject: worker_report(spark, subject),
            _preparer(setup, spark, scratch),
        )


@contextmanager
def _comet(setup: Setup, scratch: str) -> Iterator[Engine]:
    assert setup.comet_jar is not None
    half = setup.memory_mib // 2
    builder = spark_builder(setup, scratch, half).config(
        map={**comet.settings(setup.comet_jar, half)}
    )
    with builder.getOrCreate() as spark:
        run = _runner(setup, spark, scratch)
        comet.require_running(spark, next(iter(setup.workload.tables())))
        yield Engine(setup.comet_jar.stem.rpartition("-")[2], run, lambda: _task_time(spark))


@contextmanager
def _sail(setup: Setup, scratch: str) -> Iterator[Engine]:
    os.environ.update(
        SAIL_RUNTIME__MEMORY_POOL__TYPE="greedy",
        SAIL_RUNTIME__MEMORY_POOL__GREEDY__MAX_SIZE=str(setup.memory_mib << 20),
        SAIL_RUNTIME__TEMPORARY_FILES__PATHS=json.dumps([scratch]),
        SAIL_OPTIMIZER__ENABLE_JOIN_REORDER="true",
        RUST_LOG="error",
    )
    from pysail.spark import SparkConnectServer

    server = SparkConnectServer("127.0.0.1", 0)
    server.start()
    try:
        assert server.listening_address is not None
        address = "sc://{}:{}".format(*server.listening_address)
        spark: Any = SparkSession.Builder().remote(address).getOrCreate()
        # At exit the client calls the stopped server, and would go on trying for ten minutes.
        spark.client.set_retry_policies([])
        yield Engine(version("pysail"), _runner(setup, spark, scratch))
    finally:
        server.stop()


@contextmanager
def _duckdb(setup: Setup, scratch: str) -> Iterator[Engine]:
    import duckdb

    conf: dict[str, Any] = {
        "threads": setup.cores,
        "memory_limit": f"{setup.memory_mib}MiB",
        "temp_directory": scratch,
        "default_null_order": "nulls_first_on_asc_last_on_desc",
    }
    with duckdb.connect(config=conf) as database:
        database.execute("SET enable_progress_bar = false")
        for name, file in setup.workload.tables().items():
            database.read_parquet(str(file)).create_view(name)

        def run(query: str) -> Rows | Answer:
            if setup.workload.has_jobs:
                return on_duckdb(database, setup.workload.folder(), scratch, query)
            return database.execute(query.replace("`", '"')).fetchall()

        yield Engine(version("duckdb"), run)


STARTERS: dict[str, Callable[[Setup, str], AbstractContextManager[Engine]]] = {
    "spark": _spark,
    "plugin": _plugin,
    "comet": _comet,
    "sail": _sail,
    "duckdb": _duckdb,
}
