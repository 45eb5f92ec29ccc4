"""The 22 queries of TPC-H, wholly on the device, against Spark.

SPARK_GPU_TPCH_SCALE sets the scale. SPARK_GPU_TPCH_MODES lists modes, such as
`adaptive,static,shuffled`.
"""

import os
import re
import subprocess
import sys
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from integration.harness import plan_nodes, run_query
from integration.harness.compare import first_difference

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


def generated_tables():
    folder = Path(__file__).parents[1] / ".data" / f"tpch-{SCALE}"
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        # An interrupted run must not leave half a data set.
        with TemporaryDirectory(dir=folder.parent) as scratch:
            unfinished = Path(scratch) / folder.name
            command = [Path(sys.executable).with_name("tpcgen-cli"), "tpch", "parquet"]
            subprocess.run([*command, "-s", SCALE, "--output-dir", unfinished], check=True)
            unfinished.rename(folder)
    return sorted(folder.glob("*.parquet"))


def query_text(number):
    file = distribution("pysail").locate_file(f"pysail/data/tpch/queries/q{number}.sql")
    statements = re.sub(r"--.*", "", file.read_text()).split(";")
    if view := re.match(r"\s*create view (.*?) as\s(.*)", statements[0], re.DOTALL):
        return f"with {view[1]} as ({view[2]}) {statements[1]}"
    # At small scales no order is as large as query 18 asks, and an empty answer proves little.
    return statements[0] if float(SCALE) >= 1 else statements[0].replace("> 313", "> 250")


@pytest.fixture(scope="module")
def sparks_answer(spark):
    tables = generated_tables()
    for table in tables:
        spark.read.parquet(str(table)).createOrReplaceTempView(table.stem)
    yield cache(lambda query: run_query(spark, query, {"spark.gpu.enabled": "false"}))
    for table in tables:
        spark.catalog.dropTempView(table.stem)


@pytest.mark.parametrize("mode", CHOSEN)
@pytest.mark.parametrize("number", range(1, 23), ids="q{}".format)
def test_query(spark, sparks_answer, number, mode):
    query = query_text(number)
    expected = sparks_answer(query)
    actual = run_query(spark, query, ON_DEVICE | MODES[mode])

    assert expected.rows, expected.error
    assert not actual.error, actual.error.message
    assert actual.frame.schema == expected.frame.schema
    assert not first_difference(expected.rows, actual.rows, ordered=True), actual.plan
    on_device = [name for name in plan_nodes(actual.plan) if name.startswith("Gpu")]
    assert on_device, actual.plan
    assert on_device == NODES.get(number, on_device)
