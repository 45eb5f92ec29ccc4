"""A standalone cluster of two workers on loopback, each with stand-ins for its GPUs.

SPARK_GPU_CLUSTER_QUERIES=all runs the whole of TPC-H.
"""

import os
from contextlib import ExitStack

import pytest

from integration.harness import BASE_CONF, run_query, same_as_spark
from integration.harness.compare import first_difference
from integration.harness.processes import is_running, jvm_pid, wait_until, workers_of
from integration.harness.user import CHECKOUT, Shell, free_port
from tests.support import tpc

QUERIES = tpc.TPCH_QUERIES if os.environ.get("SPARK_GPU_CLUSTER_QUERIES") == "all" else [3, 13]
DAEMON = "spark-class org.apache.spark.deploy"
LOCAL = "--host 127.0.0.1 --webui-port 0"
GPUS = [2, 1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The settings that reach it."""
    shell = Shell(tmp_path_factory.mktemp("cluster"))
    url = f"spark://127.0.0.1:{(port := free_port())}"
    master = f"SPARK_MASTER_OPTS=-Dspark.master.rest.enabled=false {DAEMON}.master.Master"
    with ExitStack() as daemons:
        daemons.enter_context(shell.serving(f"{master} {LOCAL} --port {port}", "master", "ALIVE"))
        for count in GPUS:
            (tools := shell.folder / f"node{count}").mkdir()
            (tools / "nvidia-smi").write_text(f"#!/bin/sh\nseq 0 {count - 1}")
            (tools / "nvidia-smi").chmod(0o700)
            gpu = "-Dspark.worker.resource.gpu"
            options = f"{gpu}.amount={count} {gpu}.discoveryScript={CHECKOUT}/conf/discover-gpus.sh"
            worker = f"""PATH='{tools}':$PATH SPARK_WORKER_OPTS='{options}' {DAEMON}.worker.Worker \
                {LOCAL} --cores {2 * count} --memory 2g --work-dir '{tools}' {url}"""
            daemons.enter_context(shell.serving(worker, tools.name, "Successfully registered"))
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
