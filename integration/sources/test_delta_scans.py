"""Delta tables whose rows are not just those of their files: mapped, marked as deleted, tracked."""

import json
import re

import pytest

from integration.harness import settings
from integration.harness.scans import NOT_ADAPTIVE, PARQUET

DELTA = "spark.databricks.delta."
VECTORS = "delta.enableDeletionVectors = true"


@pytest.fixture(scope="module")
def delta_table(spark, tmp_path_factory):
    """`delta_table(name, properties, query, ...)` has plain Spark make and change a table."""

    def create(name, properties, query, *changes):
        folder = tmp_path_factory.mktemp(name)
        conf = {
            "spark.gpu.enabled": "false",
            PARQUET + "datetimeRebaseModeInWrite": "LEGACY",
            "parquet.block.row.count.limit": "250",
        }
        with settings(spark, conf):
            spark.sql(
                f"""CREATE TABLE {name} USING delta LOCATION '{folder}'
                    TBLPROPERTIES ({properties}) AS {query}"""
            )
            for change in changes:
                spark.sql(change)
        return folder

    return create


@pytest.fixture(scope="module")
def marked(delta_table):
    """Its first file has no vector. Its last has ancient dates, which only Spark's reader reads."""
    return delta_table(
        "marked",
        f"{VECTORS}, delta.enableChangeDataFeed = true, delta.enableRowTracking = true",
        """SELECT id, IF(id > 2800, DATE '1215-06-15', DATE '2024-02-01') AS day
           FROM range(0, 3000, 1, 3)""",
        "DELETE FROM marked WHERE id > 1000 AND (id % 7 = 0 OR id BETWEEN 1100 AND 1500)",
        "UPDATE marked SET id = -id WHERE id IN (1501, 2500)",
    )


def test_deletion_vectors(scanned, marked):
    assert list(marked.glob("deletion_vector_*.bin"))
    query = "SELECT id, string(day), _metadata.row_index, _metadata.row_id FROM marked"
    assert scanned(query, by="device spark")["numOutputRows"] == 3002
    splits = {"spark.sql.files.maxPartitionBytes": "4000"}
    metrics = scanned("SELECT id FROM marked WHERE id > 1700", splits)
    assert metrics["skippedRowGroups"] > 0


def test_a_change_feed_reads_the_rows_that_a_vector_marks(same_as_spark, delta_table):
    """Without files of changes, Delta finds deleted rows by the difference of two vectors."""
    folder = delta_table(
        "fed",
        f"{VECTORS}, delta.enableChangeDataFeed = true",
        "SELECT id FROM range(0, 99, 1, 1)",
        "DELETE FROM fed WHERE id % 7 = 0",
        "DELETE FROM fed WHERE id % 5 = 0",
    )
    assert not list(folder.glob("_change_data/*"))
    query = "SELECT id, _change_type, _commit_version FROM table_changes('fed', 1)"
    outcome = same_as_spark(query, on_device=False, error=False)
    assert len(outcome.rows) == 32
    # Delta plans the scans of a feed apart, so only the lineage shows where they ran.
    lineage = outcome.frame._jdf.queryExecution().toRdd().toDebugString()
    assert "SplitsRDD" in lineage
    assert "FileScanRDD" not in lineage


def test_a_reader_that_counts_rows_itself_stays(same_as_spark, marked):
    conf = {DELTA + "deletionVectors.useMetadataRowIndex": "false"}
    query = "SELECT sum(id) FROM marked"
    same_as_spark(query, conf, on_device=["GpuHashAggregate"], on_spark=["FileScan"], error=False)


def test_a_damaged_vector_fails_as_in_spark(same_as_spark, delta_table):
    folder = delta_table(
        "damaged", VECTORS, "SELECT id FROM range(0, 9, 1, 1)", "DELETE FROM damaged WHERE id = 4"
    )
    [vector] = folder.glob("deletion_vector_*.bin")
    vector.write_bytes(vector.read_bytes()[:-4] + bytes(4))
    conf = NOT_ADAPTIVE | {"spark.gpu.fallback": "allow"}
    same_as_spark("SELECT id FROM damaged", conf, on_device=["GpuParquetScan"], error=True)


def rename_columns(folder, names):
    """Commits a new schema, since Delta 4.1.0's ALTER TABLE does not link against Spark 4.1.4."""
    commits = sorted(folder.glob("_delta_log/*.json"))
    [action] = [
        json.loads(line)
        for line in commits[0].read_text().splitlines()
        if line.startswith('{"metaData"')
    ]
    action["metaData"]["schemaString"] = re.sub(
        r'(?<="name":")\w+',
        lambda name: names.get(name[0], name[0]),
        action["metaData"]["schemaString"],
    )
    commits[0].with_stem(f"{len(commits):020}").write_text(json.dumps(action))


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping(scanned, delta_table, mode):
    table = f"by_{mode}"
    folder = delta_table(
        table,
        f"delta.columnMapping.mode = '{mode}', {VECTORS}",
        """SELECT id AS a, -id AS b, string(id) AS `odd, name`,
           named_struct('x', id, 'y', 'é') AS s,
           array(named_struct('x', id % 3)) AS list, map('k', named_struct('x', id)) AS map,
           IF(id = 599, DATE '1215-06-15', NULL) AS day FROM range(0, 600, 1, 2)""",
        f"DELETE FROM {table} WHERE a % 7 = 0",
    )
    rename_columns(folder, {"a": "c", "b": "a", "x": "z"})
    assert scanned(f"SELECT * EXCEPT (day) FROM {table} WHERE a < -560")["skippedRowGroups"] > 0
    scanned(f"SELECT s.z, list[0].z, string(day) FROM {table}", by="device spark")
