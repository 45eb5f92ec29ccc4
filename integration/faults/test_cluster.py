"""A standalone cluster of two workers on loopback, each with stand-ins for its GPUs.

SPARK_GPU_CLUSTER_QUERIES=all runs the whole of TPC-H.
"""

import os

import pytest

from integration.harness import BASE_CONF, run_query, same_as_spark, settings
from integration.harness.cluster import Node, standalone_cluster
from integration.harness.compare import first_difference
from integration.harness.processes import is_running, jvm_pid, wait_until, workers_of
from integration.harness.user import CHECKOUT, Shell
from tests.support import tpc

QUERIES = tpc.TPCH_QUERIES if os.environ.get("SPARK_GPU_CLUSTER_QUERIES") == "all" else [3, 13]
GPUS = [2, 1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The settings that reach it."""
    shell = Shell(tmp_path_factory.mktemp("cluster"))
    nodes = []
    for count in GPUS:
        (tools := shell.folder / f"node{count}").mkdir()
        (tools / "nvidia-smi").write_text(f"#!/bin/sh\nseq 0 {count - 1}")
        (tools / "nvidia-smi").chmod(0o700)
        gpu = "-Dspark.worker.resource.gpu"
        options = f"{gpu}.amount={count} {gpu}.discoveryScript={CHECKOUT}/conf/discover-gpus.sh"
        variables = f"PATH='{tools}':$PATH SPARK_WORKER_OPTS='{options}'"
        nodes.append(Node(tools.name, cores=2 * count, memory="2g", variables=variables))
    with standalone_cluster(shell, nodes) as url:
        yield {
            "spark.master": url,
            "spark.executor.memory": "512m",
            "spark.executor.extraJavaOptions": BASE_CONF["spark.driver.extraJavaOptions"],
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        }


def test_each_executor_uses_the_gpu_that_spark_assigns(cluster, faulty_spark, orders):
    conf = {
        "spark.cores.max": "6",
        "spark.executor.cores": "2",
        "spark.executor.resource.gpu.amount": "1",
        "spark.task.resource.gpu.amount": "0.5",
        "spark.executorEnv.STAND_IN_GPU_1": "simt32",
    }
    orders.give("open", "be counted", always=True)
    orders.give("start", "be counted", always=True)
    with faulty_spark(cluster | conf) as spark:
        query = "select id % 5, sum(id) from range(0, 6000, 1, 12) group by 1"
        same_as_spark(spark, query, error=False)
        journal = orders.obeyed_by()
        busy = [pid for pid in set(journal) if journal.count(pid) > 1]
        [drivers] = workers_of(jvm_pid(spark._jvm))
        assert drivers not in journal, "the driver has opened a device"
    assert sorted((orders.folder / f"gpu-{pid}").read_text() for pid in busy) == ["0", "0", "1"]


def test_a_restarted_task_does_not_count_as_a_failure(cluster, faulty_spark, orders):
    with faulty_spark(cluster | {"spark.cores.max": "1", "spark.task.maxFailures": "1"}) as spark:
        orders.give("advance", "kill")
        query = "select id from range(0, 300000, 1, 1) where id % 1001 = 0"
        same_as_spark(spark, query, on_device=["GpuFilter"], error=False)
        assert orders.obeyed_by()


def test_tpch_survives_the_death_of_a_worker_and_then_of_an_executor(cluster, faulty_spark, orders):
    conf = {"spark.cores.max": "4", "spark.gpu.fallback": "fail"}
    with faulty_spark(cluster | conf) as spark:
        tpc.tpch("0.01").register(spark)
        for turn, number in enumerate(QUERIES):
            query = tpc.small_tpch_query(number)
            expected = run_query(spark, query, {"spark.gpu.enabled": "false"})
            # Spark's master gives up on an application that loses ten executors.
            action = "kill the executor" if turn in (1, 10, 20) else "kill"
            orders.withdraw()
            orders.give("start", action, after=1)
            actual = run_query(spark, query)

            assert not actual.error, actual.error.message
            assert not first_difference(expected.rows, actual.rows, ordered=True)
            assert "Gpu" in actual.plan
            [dead] = orders.obeyed_by()
            wait_until(lambda dead=dead: not is_running(dead))


SUMS = "select id % 5, sum(id) from range(0, 6000, 1, 12) group by 1"


def test_queries_stay_on_spark_where_the_executors_jvm_would_answer_otherwise(
    cluster, faulty_spark, warnings
):
    """A device is named, and the query is planned while there is no executor to ask."""
    turkish = cluster["spark.executor.extraJavaOptions"] + " -Duser.language=tr"
    conf = {
        "spark.executor.cores": "2",
        "spark.executor.extraJavaOptions": turkish,
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.enabled": "true",
        "spark.dynamicAllocation.maxExecutors": "1",
        "spark.scheduler.minRegisteredResourcesRatio": "0",
    }
    with faulty_spark(cluster | conf) as spark:
        first = run_query(spark, SUMS)
        assert sum(total for _, total in first.rows) == sum(range(6000))
        assert "Gpu" not in first.plan
        java = f"Java {spark._jvm.Runtime.version().feature()} with the time zones of 20"
        assert warnings().count(f"The executor runs {java}") == 1
        refused = run_query(spark, SUMS, {"spark.gpu.fallback": "fail"})
        assert f"and the language tr, and the driver {java}" in refused.error.message


def test_an_executor_that_turns_out_to_have_no_worker_costs_no_task_attempt(
    cluster, faulty_spark, orders, warnings, tmp_path
):
    """With the plugin off at first, one executor's worker starts before the query is planned."""
    conf = {
        "spark.gpu.device": "auto",
        "spark.executor.cores": "2",
        "spark.cores.max": "4",
        "spark.gpu.enabled": "false",
        "spark.task.maxFailures": "1",
    }
    orders.give("open", "kill", after=1)
    with faulty_spark(cluster | conf) as spark:
        same_as_spark(spark, SUMS, {"spark.gpu.fallback": "allow"}, on_device=["GpuHashAggregate"])
        assert len(orders.obeyed_by()) == 1
        assert "gets no more tasks" in warnings()

        # The other executor's worker now dies, and does not come back.
        orders.give("start", "kill")
        orders.give("open", "kill")
        # Spark's file writers wrap whatever their input throws.
        with settings(spark, {"spark.gpu.enabled": "true"}):
            even = spark.range(0, 60, 1, 1).where("id % 2 = 0").selectExpr("string(id)")
            even.write.text(str(tmp_path / "even"))
        assert warnings().count("gets no more tasks") == 2
        assert spark.read.text(str(tmp_path / "even")).count() == 30
