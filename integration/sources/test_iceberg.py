"""Iceberg plans a scan and the device reads its Parquet files, unless a delete file applies."""

from pathlib import Path

import pytest

from integration.harness import run_query, settings
from integration.harness.scans import NOT_ADAPTIVE, scan_metrics

SCAN = ["GpuIcebergScan"]
SMALL_GROUPS = "'write.parquet.row-group-size-bytes' = 100"


@pytest.fixture(scope="module")
def change(spark):
    def run(*commands):
        with settings(spark, {"spark.gpu.enabled": "false"}):
            for command in commands:
                spark.sql(command)

    return run


@pytest.fixture
def scanned(same_as_spark):
    def check(query, **options):
        conf = NOT_ADAPTIVE | {"spark.sql.ansi.enabled": "true"}
        return scan_metrics(
            same_as_spark(query, conf, on_device=SCAN, **{"error": False} | options)
        )

    return check


@pytest.fixture(scope="module")
def evolved(change, sales):
    """Its first files are from before every change of the schema."""
    change(
        f"""CREATE TABLE iceberg.db.evolved USING iceberg PARTITIONED BY (shop)
            TBLPROPERTIES ({SMALL_GROUPS}) AS SELECT *, int(id) AS n, float(id / 8) AS ratio,
            timestamp_micros(id * -200000000000000) AS at, to_timestamp_ntz(day) AS local,
            binary(item) AS bytes, IF(id % 5 = 0, NULL, named_struct('x', id, 'y', item)) AS s,
            array(named_struct('x', id)) AS list, map('k', id) AS map FROM sales ORDER BY id""",
        "ALTER TABLE iceberg.db.evolved RENAME COLUMN item TO thing",
        "ALTER TABLE iceberg.db.evolved RENAME COLUMN s.x TO z",
        "ALTER TABLE iceberg.db.evolved ADD COLUMNS (added STRING, s.more INT)",
        "ALTER TABLE iceberg.db.evolved ALTER COLUMN n TYPE BIGINT",
        "ALTER TABLE iceberg.db.evolved ALTER COLUMN ratio TYPE DOUBLE",
        "ALTER TABLE iceberg.db.evolved ALTER COLUMN price TYPE DECIMAL(20,2)",
        "INSERT INTO iceberg.db.evolved (id, shop, added) VALUES (1000, 7, 'new')",
    )
    return "iceberg.db.evolved"


def test_columns_go_by_field_id(scanned, evolved):
    metrics = scanned(f"SELECT * EXCEPT (at), unix_micros(at) FROM {evolved}")
    assert (metrics["numOutputRows"], metrics["sparkRows"]) == (601, 0)


def test_row_groups_are_skipped(scanned, evolved):
    metrics = scanned(f"SELECT id, thing FROM {evolved} WHERE id > 550 AND shop < 2")
    assert metrics["skippedRowGroups"] > 0 == metrics["sparkRows"]


@pytest.mark.parametrize("adaptive", ["true", "false"])
def test_a_join_prunes_partitions(same_as_spark, evolved, adaptive):
    query = f"""SELECT /*+ BROADCAST(r) */ sum(e.id) FROM {evolved} e
                JOIN (SELECT int(id) AS shop FROM range(9) WHERE id % 6 = 1) r USING (shop)"""
    conf = {"spark.sql.adaptive.enabled": adaptive, "spark.gpu.fallback": "allow"}
    outcome = same_as_spark(query, conf, on_device=[*SCAN, "GpuJoin"], error=False)
    assert adaptive == "true" or scan_metrics(outcome)["numOutputRows"] == 201


@pytest.mark.parametrize(
    "rest",
    [
        "_file FROM {}",
        "input_file_name() FROM {}",
        "id FROM {} WHERE rand(7) < 0.5 AND shop < 3 AND id > 400",
    ],
)
def test_scans_that_stay_with_iceberg(same_as_spark, evolved, rest):
    query = f"SELECT {rest.format(evolved)}"
    assert same_as_spark(query, on_device=False, on_spark=["BatchScan"], error=False).rows


@pytest.mark.parametrize("columns", ["id, x", "id, x, list"], ids=["vectorized", "by row"])
def test_iceberg_reads_what_the_device_hands_back(change, scanned, columns):
    """One file has a delete file, and another a zero whose sign Iceberg's filters may mind."""
    table = f"iceberg.db.mixed{len(columns)}"
    change(
        f"""CREATE TABLE {table} USING iceberg
            TBLPROPERTIES (write.delete.mode = 'merge-on-read', {SMALL_GROUPS}) AS
            SELECT id, IF(id = 850, -0D, id % 2) AS x, array(id) AS list
            FROM range(0, 900, 1, 3)""",
        f"DELETE FROM {table} WHERE id IN (5, 6)",
    )
    metrics = scanned(f"SELECT {columns} FROM {table}")
    assert (metrics["numOutputRows"], metrics["sparkRows"]) == (898, 298)
    assert scanned(f"SELECT {columns} FROM {table} WHERE x = 0D")["sparkRows"] > 298


def test_a_table_whose_every_file_has_deletes(spark, change, sales, summarised):
    change(
        """CREATE TABLE iceberg.db.sales USING iceberg
           TBLPROPERTIES (write.delete.mode = 'merge-on-read') AS SELECT * FROM sales""",
        "DELETE FROM iceberg.db.sales WHERE id % 7 = 0",
    )
    summarised("iceberg.db.sales", reader="BatchScan")
    deletes = "SELECT pos FROM iceberg.db.sales.position_deletes"
    refusal = run_query(spark, deletes, {"spark.gpu.fallback": "fail"}).error
    assert "the table's metadata" in refusal.message


def test_a_missing_file_fails_as_in_iceberg(spark, change, scanned):
    change("CREATE TABLE iceberg.db.lost USING iceberg AS SELECT id FROM range(0, 9, 1, 1)")
    [file] = run_query(spark, "SELECT file_path FROM iceberg.db.lost.files").rows
    Path(file.file_path.removeprefix("file:")).unlink()
    scanned("SELECT id FROM iceberg.db.lost", error=True)


def test_a_table_on_s3(spark, change, sales, scanned):
    catalog = "spark.sql.catalog.remote"
    conf = {catalog: "org.apache.iceberg.spark.SparkCatalog", f"{catalog}.type": "hadoop"}
    with settings(spark, conf | {f"{catalog}.warehouse": "s3a://data/iceberg"}):
        change("CREATE TABLE remote.db.sales USING iceberg AS SELECT * FROM sales")
        metrics = scanned("SELECT * FROM remote.db.sales")
    assert (metrics["numOutputRows"], metrics["sparkRows"]) == (600, 0)
