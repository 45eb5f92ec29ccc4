"""Plain Delta tables. Delta's own queries, such as replaying a log, use the plugin too."""

import pytest

from integration.harness import run_query
from integration.harness.scans import NOT_ADAPTIVE, scan_metrics


@pytest.fixture(scope="module")
def plain_delta(spark, sales):
    spark.sql("CREATE TABLE plain USING delta PARTITIONED BY (shop) AS SELECT * FROM sales")
    spark.sql("DELETE FROM plain WHERE id % 7 = 0 AND shop = 1")
    return "plain"


def test_a_plain_delta_table_uses_the_device_scan(summarised, plain_delta):
    metrics = scan_metrics(summarised(plain_delta))
    assert metrics["deviceBytes"] > 0 == metrics["sparkRows"]
    assert metrics["numOutputRows"] == sum(at % 7 > 0 or at % 3 != 1 for at in range(600))


def test_delta_hands_back_to_its_own_reader(spark, same_as_spark):
    ancient = "SELECT id, date_add(DATE '1215-06-15', int(id)) AS day FROM range(0, 3, 1, 1)"
    legacy = {"spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY"}
    assert not run_query(spark, f"CREATE TABLE ancient USING delta AS {ancient}", legacy).error
    conf = NOT_ADAPTIVE | {"spark.gpu.fallback": "allow"}
    outcome = same_as_spark("SELECT * FROM ancient", conf, on_device=["GpuParquetScan"])
    assert scan_metrics(outcome)["sparkRows"] == 3
