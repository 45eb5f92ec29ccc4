"""The 22 queries of TPC-H, wholly on the device, against Spark.

SPARK_GPU_TPCH_SCALE sets the scale. SPARK_GPU_TPCH_MODES lists modes, such as
`adaptive,static,shuffled`.
"""

import os
from functools import cache

import pytest

from integration.harness import plan_nodes, run_query
from integration.harness.compare import first_difference
from tests.support import tpc

SCALE = os.environ.get("SPARK_GPU_TPCH_SCALE", "0.01")
MODES = {
    "adaptive": {},
    "static": {"spark.sql.adaptive.enabled": "false"},
    "shuffled": {"spark.sql.autoBroadcastJoinThreshold": "-1"},
}
CHOSEN = os.environ.get("SPARK_GPU_TPCH_MODES", "adaptive").split(",")
ON_DEVICE = {"spark.gpu.enabled": "true", "spark.gpu.fallback": "fail"}
SCAN_TO_RESULT = ["GpuHashAggregate", "GpuShuffleExchange", "GpuHashAggregate", "GpuProject"]
SCAN_TO_RESULT += ["GpuFilter", "GpuParquetScan"]
NODES = {1: ["GpuSort", "GpuShuffleExchange", *SCAN_TO_RESULT], 6: SCAN_TO_RESULT}


@pytest.fixture(scope="module")
def sparks_answer(spark):
    tpc.tpch(SCALE).register(spark)
    yield cache(lambda query: run_query(spark, query, {"spark.gpu.enabled": "false"}))
    for table in tpc.tpch(SCALE).tables().values():
        spark.catalog.dropTempView(table.stem)


@pytest.mark.parametrize("mode", CHOSEN)
@pytest.mark.parametrize("number", tpc.TPCH_QUERIES, ids="q{}".format)
def test_query(spark, sparks_answer, number, mode):
    query = tpc.tpch_query(number) if float(SCALE) >= 1 else tpc.small_tpch_query(number)
    expected = sparks_answer(query)
    actual = run_query(spark, query, ON_DEVICE | MODES[mode])

    assert expected.rows, expected.error
    assert not actual.error, actual.error.message
    assert actual.frame.schema == expected.frame.schema
    assert not first_difference(expected.rows, actual.rows, ordered=True), actual.plan
    on_device = [name for name in plan_nodes(actual.plan) if name.startswith("Gpu")]
    assert on_device, actual.plan
    assert on_device == NODES.get(number, on_device)
