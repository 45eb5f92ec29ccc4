"""Spark's answers within small limits, with what leaves memory encrypted."""

from pathlib import Path

import pytest

from integration.harness import plan_nodes, run_query, same_as_spark
from integration.harness.processes import jvm_pid, workers_of
from spark_gpu.bench.engines import worker_report
from spark_gpu.bench.timing import peak_resident_bytes
from tests.support import tpc

MIB = 1 << 20
SECRET = "a word that no file may show"
WIDE_ROWS = "select id, id % 2 kind, sha2(string(id), 512) text from range(0, 250000, 1, 1)"
SPILLING = {
    "GpuSort": f"select * from ({WIDE_ROWS} order by text limit 249999) where hash(text) % 999 = 0",
    "GpuHashAggregate": f"select count(distinct text) from ({WIDE_ROWS})",
    "GpuJoin": f"""select /*+ merge(a) */ count(*), max(b.text)
        from ({WIDE_ROWS}) a join ({WIDE_ROWS}) b using (text)""",
}


def spilled_bytes(outcome, name):
    plan = outcome.frame._jdf.queryExecution().executedPlan()
    nodes, total = [plan], 0
    while nodes:
        node = nodes.pop()
        kind = node.getClass().getSimpleName()
        if kind == f"{name}Exec":
            total += node.metrics().apply("spillBytes").value()
        nodes += [node.children().apply(at) for at in range(node.children().size())]
    return total


def test_operators_spill_and_the_worker_keeps_its_limits(faulty_spark):
    conf = {
        "spark.gpu.memory.limit": "16m",
        "spark.gpu.memory.hostLimit": "512m",
        "spark.sql.adaptive.enabled": "false",
    }
    with faulty_spark(conf) as spark:
        for name, query in SPILLING.items():
            outcome = same_as_spark(spark, query, on_device=[name], error=False)
            assert spilled_bytes(outcome, name), outcome.plan
        tpc.tpch("0.01").register(spark)
        same_as_spark(spark, tpc.tpch_query(3), ordered=True, error=False)

        usage = worker_report(spark, "usage")
        assert 0 < usage["device"]["peak"] + usage["borrowed"]["peak"] <= 16 * MIB
        [worker] = workers_of(jvm_pid(spark._jvm))
        assert 0 < peak_resident_bytes(worker) <= 512 * MIB


def test_too_little_host_memory_keeps_queries_on_spark(faulty_spark):
    query = "select id + 1 from range(3)"
    with faulty_spark({"spark.gpu.memory.hostLimit": "100m"}) as spark:
        outcome = same_as_spark(spark, query, on_device=False, error=False)
        assert "Project" in plan_nodes(outcome.plan)
        refused = run_query(spark, query, {"spark.gpu.fallback": "fail"})
        assert "has 100m: raise spark.gpu.memory.hostLimit" in refused.error.message


@pytest.mark.parametrize(
    "overhead, reason",
    [
        ({}, "has 128m: raise spark.executor.memoryOverhead"),
        ({"spark.executor.memoryOverhead": "4g"}, None),
        ({"spark.executor.memory": "20g"}, None),
    ],
)
def test_a_containers_overhead_is_the_limit(faulty_spark, overhead, reason):
    with faulty_spark() as spark:
        conf = spark._jvm.org.apache.spark.SparkConf(False).setMaster("yarn")
        for key, value in overhead.items():
            conf.set(key, value)
        found = spark._jvm.org.apache.spark.sql.sparkgpu.HostMemory.reasonAgainst(conf)
        assert found.get().endswith(reason) if reason else found.isEmpty()


@pytest.mark.parametrize("encrypted", [False, True])
def test_io_encryption_covers_the_shuffle(faulty_spark, encrypted):
    conf = {
        "spark.io.encryption.enabled": str(encrypted),
        "spark.shuffle.compress": "false",
        "spark.sql.classic.shuffleDependency.fileCleanup.enabled": "false",
    }
    query = f"select /*+ repartition(2, id) */ id, concat('{SECRET}', id) from range(0, 99, 1, 2)"
    with faulty_spark(conf) as spark:
        kept = same_as_spark(spark, query, on_device=["GpuShuffleExchange"], error=False)
        folder = Path(spark.conf.get("spark.local.dir"))
        # Spark's own run wrote shuffle 0.
        files = list(folder.rglob("shuffle_1_*.data"))
        assert files, kept.plan
        assert any(SECRET.encode() in file.read_bytes() for file in files) != encrypted
