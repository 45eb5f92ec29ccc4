"""Delta Lake and Iceberg. Their own queries, such as replaying a log, use the plugin too."""

from pathlib import Path

import pytest

from integration.harness import run_query
from integration.harness.scans import NOT_ADAPTIVE, scan_metrics


def assert_refused(spark, table, reason):
    outcome = run_query(spark, f"SELECT id FROM {table}", {"spark.gpu.fallback": "fail"})
    assert reason in outcome.error.message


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


def test_delta_with_deletion_vectors(spark, sales, summarised):
    spark.sql(
        """CREATE TABLE marked USING delta TBLPROPERTIES (delta.enableDeletionVectors = true)
           AS SELECT * FROM sales"""
    )
    spark.sql("DELETE FROM marked WHERE id % 7 = 0")
    folder = spark.conf.get("spark.sql.warehouse.dir").removeprefix("file:")
    assert list(Path(folder).glob("marked/deletion_vector_*.bin"))
    outcome = summarised("marked", reader="FileScan")
    kept = [at for at in range(8, 600) if at % 5 and at % 7]
    assert sum(row["sum(id)"] for row in outcome.rows) == sum(kept)
    assert_refused(spark, "marked", "the Delta table uses deletion vectors")


def test_delta_with_column_mapping(spark, sales, summarised):
    spark.sql(
        """CREATE TABLE mapped USING delta TBLPROPERTIES (delta.columnMapping.mode = 'name')
           AS SELECT * FROM sales"""
    )
    summarised("mapped", reader="FileScan")
    assert_refused(spark, "mapped", "the Delta table uses column mapping")


def test_iceberg_with_deleted_rows(spark, sales, summarised):
    spark.sql(
        """CREATE TABLE iceberg.db.sales USING iceberg
           TBLPROPERTIES (write.delete.mode = 'merge-on-read') AS SELECT * FROM sales"""
    )
    spark.sql("DELETE FROM iceberg.db.sales WHERE id % 7 = 0")
    assert spark.table("iceberg.db.sales.delete_files").collect()
    summarised("iceberg.db.sales", reader="BatchScan")
