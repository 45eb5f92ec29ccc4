"""Where releases of Spark answer differently. `make test-spark-3.5.10` runs this on that one."""

import pyarrow as pa
import pytest

from integration.harness.scans import NOT_ADAPTIVE

LEGACY = {"spark.sql.ansi.enabled": "false"}


@pytest.fixture(scope="module", autouse=True)
def stored(parquet_view):
    columns = {
        "id": pa.array([1, 2**31 - 1, None], pa.int32()),
        "text": ["Straße ǆ", "ΟΔΟΣ é", None],
        "moment": pa.array([2**55, -(2**40), 5], pa.timestamp("us", "UTC")),
    }
    return parquet_view("released", pa.table(columns), files=1)


@pytest.mark.parametrize("sql", ["upper(text)", "int(moment), tinyint(moment)"])
def test_the_device_follows_the_release(same_as_spark, sql):
    same_as_spark(f"SELECT {sql} FROM released", LEGACY, on_device=["GpuProject"], error=False)


@pytest.mark.parametrize("sql", ["lower(text)", "initcap(text)"])
def test_what_an_older_release_keeps(same_as_spark, sql):
    conf = LEGACY | {"spark.gpu.fallback": "allow"}
    same_as_spark(f"SELECT {sql} FROM released", conf, on_device=["GpuParquetScan"], error=False)


@pytest.mark.parametrize("type", ["bigint", "double", "decimal(12,2)"])
def test_only_spark_4_widens_a_stored_type(spark, same_as_spark, stored, type):
    def query(spark):
        return spark.read.schema(f"id {type}").parquet(*stored.inputFiles())

    fails = spark.version.startswith("3.")
    same_as_spark(query, NOT_ADAPTIVE, on_device=["GpuParquetScan"], error=fails)
