"""Runs the queries on one engine, in its own process, so that no engine warms up another."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar, cast

import psutil

from spark_gpu.answers.rows import Rows
from spark_gpu.bench.engines import STARTERS, Engine, Setup, spark_builder
from spark_gpu.bench.etl.data import write_tables
from spark_gpu.bench.ties import follows, tied_groups
from spark_gpu.bench.workload import BenchError

T = TypeVar("T")


@dataclass
class QueryRun:
    seconds: list[float] = field(default_factory=list)
    """The time of each pass."""
    counters: dict[str, int] = field(default_factory=dict)
    """The counters and the rows are those of the last pass."""
    rows: Rows | None = ()
    """None if they cannot be compared."""
    error: str | None = None
    answer: str = "unchecked"


@dataclass
class EngineRun:
    version: str = ""
    queries: dict[str, QueryRun] = field(default_factory=dict)
    peak_bytes: dict[str, int] = field(default_factory=dict)
    kernel_sources: list[str] = field(default_factory=list)
    error: str | None = None


def run_engine(name: str, setup: Setup, queries: Mapping[str, str], passes: int) -> EngineRun:
    """An engine that does not start, or dies, is a result too: the others still run."""
    try:
        return _in_own_process(setup, _run_passes, name, setup, queries, passes)
    except Exception as error:
        return EngineRun(error=_headline(error))


def generate_shop(setup: Setup, folder: Path) -> None:
    _in_own_process(setup, _generate_shop, setup, folder)


def differ_only_in_ties(setup: Setup, answers: Mapping[str, Rows]) -> list[bool]:
    """For each query's SQL and rows, whether Spark could also have returned those rows."""
    return _in_own_process(setup, _check_ties, setup, answers)


def peak_resident_bytes(pid: int) -> int:
    """The high-water mark, which only Linux keeps."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return 0


def _in_own_process(setup: Setup, function: Callable[..., T], *arguments: Any) -> T:
    cores = sorted(os.sched_getaffinity(0))[: setup.cores]
    with ProcessPoolExecutor(1, get_context("spawn"), os.sched_setaffinity, (0, cores)) as process:
        return process.submit(_with_plain_errors, function, *arguments).result()


def _with_plain_errors(function: Callable[..., T], *arguments: Any) -> T:
    """Turns errors into `BenchError`, since a py4j error cannot be pickled for the parent."""
    try:
        return function(*arguments)
    except Exception as error:
        raise BenchError(_headline(error)) from None


def _generate_shop(setup: Setup, folder: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        spark_builder(setup, scratch, setup.memory_mib).getOrCreate() as spark,
    ):
        write_tables(spark, folder, float(setup.workload.scale))


def _run_passes(name: str, setup: Setup, queries: Mapping[str, str], passes: int) -> EngineRun:
    with tempfile.TemporaryDirectory() as scratch, STARTERS[name](setup, scratch) as engine:
        result = EngineRun(engine.version, {query: QueryRun() for query in queries})
        for number in range(1, passes + 1):
            print(f"{name}, pass {number} of {passes}:", end="", flush=True)
            for query, run in result.queries.items():
                if not run.error:
                    _run_query(engine, queries[query], run)
                outcome = "failed" if run.error else f"{run.seconds[-1]:.1f}"
                print(f" {query} {outcome}", end="", flush=True)
            print(flush=True)
        result.peak_bytes = _peak_bytes()
        if engine.report:
            usage = engine.report("usage")
            result.peak_bytes |= {pool: usage[pool]["peak"] for pool in ("device", "borrowed")}
            result.kernel_sources = engine.report("sources")["sources"]
    return result


def _run_query(engine: Engine, sql: str, run: QueryRun) -> None:
    try:
        engine.prepare(sql)
        before, start = engine.counters(), time.perf_counter()
        answer = engine.run(sql)
        seconds, after = time.perf_counter() - start, engine.counters()
        run.rows = answer() if callable(answer) else answer
    except Exception as error:
        run.error = _headline(error)
        return
    run.seconds.append(seconds)
    grown = {key: total - before.get(key, 0) for key, total in after.items()}
    run.counters = {key: count for key, count in grown.items() if count}


def _peak_bytes() -> dict[str, int]:
    peaks = {"client": peak_resident_bytes(os.getpid())}
    for process in psutil.Process().children(recursive=True):
        # Spark's launcher may leave a shell behind as a zombie.
        with suppress(psutil.NoSuchProcess):
            if process.name() == "java":
                peaks["JVM"] = peak_resident_bytes(process.pid)
            elif "spark_gpu.worker" in process.cmdline():
                peaks["worker"] = peak_resident_bytes(process.pid)
    return peaks


def _check_ties(setup: Setup, answers: Mapping[str, Rows]) -> list[bool]:
    with tempfile.TemporaryDirectory() as scratch, STARTERS["spark"](setup, scratch) as spark:
        run = cast("Callable[[str], Rows]", spark.run)
        return [follows(tied_groups(run, sql, len(rows[0])), rows) for sql, rows in answers.items()]


def _headline(error: Exception) -> str:
    if isinstance(error, BenchError):
        return str(error)
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
