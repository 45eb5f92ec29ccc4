"""Batches, errors and deaths between the JVM and the worker."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pyspark.sql import functions

from integration.harness import plan_nodes, settings
from integration.harness.processes import jvm_pid, wait_until, workers_of

ALLOW = {"spark.gpu.fallback": "allow"}

# reflect() can only run on Spark. This one fails on the sixth row.
FAILING_CHILD = """
    select * from (
        select id, reflect('java.lang.Integer', 'parseInt', if(id = 5, 'x', '1')) parsed
        from range(0, 10, 1, 1))
    where parsed = '1'
"""


@pytest.fixture(scope="module")
def every_type(random_table):
    """More rows than a first batch holds, and strings longer than it allows for."""
    table = random_table("transport", rows=5000, files=1)
    return table.selectExpr("*", "repeat(c_string, 9) as long_string")


def worker_pid(spark):
    [pid] = workers_of(jvm_pid(spark._jvm))
    return pid


def on_spark(spark, action):
    with settings(spark, {"spark.gpu.enabled": "false"}):
        return action()


def test_every_type_crosses_from_rows(spark, same_as_spark, every_type):
    extended = every_type.selectExpr("*", "null as nothing", "string(c_binary) as not_utf8")
    rows = on_spark(spark, extended.localCheckpoint)

    def query(_):
        return rows.where("id != 7").withColumn("not_utf8", functions.hex("not_utf8"))

    same_as_spark(query, ordered=True, on_device=["GpuFilter"], on_spark=["Scan"], error=False)


def test_every_type_crosses_from_columns(spark, same_as_spark, every_type, tmp_path):
    on_spark(spark, lambda: every_type.write.orc(str(tmp_path / "orc")))
    outcome = same_as_spark(
        lambda spark: spark.read.orc(str(tmp_path / "orc")).where("id != 7"),
        {"spark.sql.orc.columnarReaderBatchSize": "1000", "orc.force.positional.evolution": "true"},
        ordered=True,
        on_device=["GpuFilter"],
        on_spark=["FileScan"],
        error=False,
    )
    assert "ColumnarToRow" not in plan_nodes(outcome.plan)[1:]


def test_rows_without_columns_cross(spark, same_as_spark):
    rows = on_spark(spark, spark.range(0, 50_000, 1, 2).select().localCheckpoint)
    outcome = same_as_spark(lambda _: rows.groupBy().count(), ALLOW, on_device=["GpuHashAggregate"])
    assert outcome.rows == [(50_000,)]


def test_a_failing_row_raises_sparks_own_error(same_as_spark):
    query = "select id + 9223372036854775800 from range(0, 10, 1, 1)"
    same_as_spark(query, {"spark.sql.ansi.enabled": "true"}, error="ARITHMETIC_OVERFLOW")


def test_the_exception_of_a_spark_child_arrives_as_itself(same_as_spark):
    same_as_spark(FAILING_CHILD, on_device=["GpuFilter"], on_spark=["Project"], error=True)


def test_a_limit_does_not_meet_the_exception_of_a_later_row(same_as_spark):
    query = FAILING_CHILD + "limit 3"
    same_as_spark(query, on_device=["GpuFilter"], on_spark=["Project"], error=False)


def test_tasks_that_stop_early_give_their_connections_back(spark, same_as_spark):
    descriptors = Path(f"/proc/{worker_pid(spark)}/fd")
    before = len(list(descriptors.iterdir()))
    # Each of the 40 tasks stops long before the end of its range.
    query = """
        select count(parsed) from (
            select reflect('java.lang.Long', 'toHexString', id) parsed
            from range(0, 10000000, 1, 40) limit 1)
    """
    same_as_spark(query, on_device=["GpuRange"], on_spark=["Project"], error=False)
    assert len(list(descriptors.iterdir())) < before + 20


def test_concurrent_queries_keep_their_batches_apart(spark):
    def total(step):
        frame = spark.range(0, 40_000, 1, 8).selectExpr(f"sum(id * {step})")
        return frame.collect()[0][0]

    with settings(spark, {"spark.gpu.fallback": "fail"}), ThreadPoolExecutor(4) as threads:
        totals = list(threads.map(total, range(2, 10)))
    assert totals == [step * sum(range(40_000)) for step in range(2, 10)]


def test_a_worker_that_dies_between_queries_is_replaced(spark, same_as_spark):
    worker = worker_pid(spark)
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{worker}").exists())
    same_as_spark("select id + 1 from range(3)", error=False)
    assert worker_pid(spark) != worker
