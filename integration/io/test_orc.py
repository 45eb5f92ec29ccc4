"""ORC scans against Spark's own reader."""

from functools import partial

import pyarrow as pa
import pytest

from integration.harness import run_query
from integration.harness.orc import as_text, jvm_zone, read, scanned_orc, write_by_spark
from integration.spark_suite.files import ROOT
from tests.support.orc import write_table

EVERY_TYPE = """
    id, id % 3 = 0 AS flag, tinyint(id % 100 - 50) AS tiny, smallint(id * 7 % 999) AS small,
    if(id % 9 = 0, NULL, int(hash(id) % if(id % 40 = 0, 1000000, 50))) AS patched,
    float(id / 7) AS single, if(id % 2 = 0, NULL, id / 3) AS twice,
    concat('é', id) AS direct, if(id % 5 = 0, NULL, repeat('x', int(id % 4))) AS coded,
    binary(string(id)) AS bytes, cast(id / 8 - 9 AS decimal(9, 3)) AS narrow,
    cast(xxhash64(id) AS decimal(20, 0)) * 1234567890.12500 AS wide,
    date'1969-01-01' + int(id) AS day, timestamp_micros(xxhash64(id) % 2000000000000000) AS at,
    timestamp_ntz'1500-01-01 01:02:03.456789' + make_dt_interval(id) AS local,
    make_ym_interval(int(id)) AS months, make_dt_interval(0, int(id)) AS hours,
    if(id % 7 = 0, NULL, named_struct('a', nullif(id, 8), 'b', array(string(id), NULL))) AS pair,
    map(-id, array(id / 2), id + 1, NULL) AS keyed
"""


@pytest.fixture(scope="module")
def scanned(spark):
    return partial(scanned_orc, spark)


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    """Two files in each of two partitions, with a codec, a version and stripes of their own."""
    folder = tmp_path_factory.mktemp("orc")
    for part, codec in enumerate(["zstd", "snappy", "zlib", "none"]):
        query = f"SELECT {EVERY_TYPE} FROM range({part * 1500}, {(part + 1) * 1500}, 1, 1)"
        options = {
            "compression": codec,
            "orc.write.format": "0.11" if codec == "zlib" else "0.12",
            "orc.stripe.row.count": "1000",
            "orc.rows.between.memory.checks": "1",
            "orc.compress.size": "4096",
        }
        write_by_spark(spark, query, folder / f"part={part // 2}", **options)
    return folder


def test_every_type_and_codec(scanned, table):
    scanned(as_text(table), {"spark.sql.files.maxPartitionBytes": "30000"})


def test_names_in_another_case_missing_columns_and_pruned_fields(scanned, table):
    schema = "ID long, added string, pair struct<B: array<string>, c: int>"
    scanned(read(table, schema))
    scanned(read(table, schema), {"spark.sql.caseSensitive": "true"})
    scanned(
        read(table, "id long, at timestamp, wide decimal(36,5)"),
        {"spark.sql.codegen.maxFields": "1"},
    )


def test_stripes_are_skipped_unless_pushdown_is_off(scanned, table):
    query = read(table, "id long, day date", "id BETWEEN 1400 AND 1600 OR day = '1969-01-02'")
    assert scanned(query)["skippedRowGroups"] == 5
    assert not scanned(query, {"spark.sql.orc.filterPushdown": "false"})["skippedRowGroups"]


def test_default_values(spark, scanned):
    spark.sql("CREATE TABLE grown (id int) USING orc")
    run_query(spark, "INSERT INTO grown VALUES (1)")
    spark.sql("ALTER TABLE grown ADD COLUMN note string DEFAULT 'none'")
    run_query(spark, "INSERT INTO grown VALUES (2, NULL)")
    scanned("SELECT * FROM grown")
    spark.sql("DROP TABLE grown")


def test_char_and_varchar_of_hive(spark, scanned, tmp_path):
    jvm = spark._jvm
    schema = jvm.org.apache.orc.TypeDescription.fromString("struct<c:char(3),v:varchar(3)>")
    options = jvm.org.apache.orc.OrcFile.writerOptions(spark._jsc.hadoopConfiguration())
    path = jvm.org.apache.hadoop.fs.Path(str(tmp_path / "file"))
    writer = jvm.org.apache.orc.OrcFile.createWriter(path, options.setSchema(schema))
    batch = schema.createRowBatch()
    for text in ["", "a ", " é", "日本語です"]:
        for column in batch.getClass().getField("cols").get(batch):
            column.setVal(0, text.encode())
        batch.setFilterContext(False, None, 1)
        writer.addRowBatch(batch)
    writer.close()
    scanned(read(tmp_path, where="c IN ('a', '', '日本語') OR v = ' é'"))


def test_time_zones_of_the_writer_and_the_reader(spark, scanned, tmp_path):
    # Each half hour around two changes of offset in Los Angeles, and times from 1906 to 2033.
    near = "if(id % 2 = 0, 1615712400, 1636275600) + (id - 200) * 900"
    query = f"""SELECT timestamp_micros(if(id < 400, ({near}) * 1000000,
        xxhash64(id) % 2000000000000000)) AS at FROM range(0, 900, 1, 1)"""
    for zone in ["America/Los_Angeles", "Asia/Kolkata", "GMT+08:00"]:
        with jvm_zone(spark, zone):
            write_by_spark(spark, query, tmp_path)
    for zone in ["UTC", "America/Los_Angeles", "Australia/Lord_Howe"]:
        with jvm_zone(spark, zone):
            scanned(as_text(tmp_path))


def _instants(*micros):
    return pa.array(micros, pa.timestamp("us"))


# Spark gives other rows for each of these without pushdown.
MISJUDGED = {
    "minus zero": ({"a": [-0.0, -1.0]}, "a >= 0"),
    "order of UTF-16": ({"a": ["\uff21", "😀"]}, "a = '😀'"),
    "invalid UTF-8": ({"a": pa.array([b"\x80", "é".encode()]).view(pa.string())}, "a = 'é'"),
    "null struct": ({"a": [{"b": 1}, None]}, "a.b IS NULL"),
    "before our era": ({"a": pa.array([5], pa.date32())}, "a > date'-3000-01-01'"),
}


@pytest.mark.parametrize("case", MISJUDGED)
def test_rows_that_sparks_pushdown_loses_are_lost_here_too(spark, scanned, tmp_path, case):
    columns, condition = MISJUDGED[case]
    source = write_table(tmp_path / "source", pa.table(columns))
    write_by_spark(spark, f"SELECT * FROM orc.`{source}`", tmp_path / "file")
    query = read(tmp_path / "file", where=condition)
    plain = {"spark.gpu.enabled": "false"}
    pushed = run_query(spark, query, plain).rows
    assert pushed != run_query(spark, query, plain | {"spark.sql.orc.filterPushdown": "false"}).rows
    scanned(query, by=None)


LEFT_TO_SPARK = {
    "zeros of both signs": ({"a": [0.0, -0.0]}, None, {}),
    "Julian date": ({"a": pa.array([-200_000], pa.date32())}, None, {}),
    "timestamp before 1900": ({"a": _instants(-3 * 10**15)}, None, {}),
    "wider type": ({"a": pa.array([1], pa.int32())}, "a long", {}),
    "positional names": ({"_col0": [1]}, "a long", {}),
    "LZ4": ({"a": [1]}, None, {"compression": "lz4"}),
}


@pytest.mark.parametrize("case", LEFT_TO_SPARK)
def test_files_that_are_left_to_spark(scanned, tmp_path, case):
    columns, schema, options = LEFT_TO_SPARK[case]
    path = write_table(tmp_path / "file", pa.table(columns), **options)
    scanned(as_text(path, schema), by="spark")


def test_a_timestamp_near_a_change_of_offset_is_compared_by_spark(spark, scanned, tmp_path):
    query = "SELECT timestamp_seconds(1636275600 + (id - 50) * 600) AS at FROM range(0, 99, 1, 1)"
    with jvm_zone(spark, "America/Los_Angeles"):
        write_by_spark(spark, query, tmp_path)
        scanned(as_text(tmp_path, where="at > '2021-11-07 08:30:00'"), by="spark")
        scanned(as_text(tmp_path, where="at > '2021-11-01 08:30:00'"))


SAMPLES = sorted((ROOT / "test-data").glob("*.orc"))


@pytest.mark.skipif(not SAMPLES, reason="needs the files that `make .tools/sql-suite` unpacks")
def test_the_files_of_sparks_own_tests(scanned):
    for path in SAMPLES:
        scanned(as_text(path), by="spark" if "before_1582" in path.name else "device")


def test_sparks_errors(scanned, tmp_path):
    columns = {"a": [1], "A": [2], "at": _instants(0)}
    path = write_table(tmp_path / "file", pa.table(columns))
    scanned(read(path, "a long"), by=None, error=True)

    def unread_timestamp(spark):
        return read(path, "b long, c long, at timestamp_ntz")(spark).select("b")

    scanned(unread_timestamp, by=None, error=True)


def test_a_condition_that_fails_on_rows_that_spark_skips(scanned, tmp_path):
    columns = {"text": ["1", "x"], "kind": [1, 2]}
    path = write_table(tmp_path / "file", pa.table(columns), stripe_rows=1)
    query = read(path, where="int(text) > 0 AND kind = 1")
    scanned(query, {"spark.sql.ansi.enabled": "true"}, error=False)


@pytest.mark.parametrize(
    ("conf", "reason"),
    [
        ({"orc.force.positional.evolution": "true"}, "orc.force.positional.evolution is set"),
        ({"spark.sql.files.ignoreCorruptFiles": "true"}, "a corrupt ORC file"),
        ({"spark.sql.orc.enableVectorizedReader": "false"}, "enableVectorizedReader is false"),
        ({"spark.sql.codegen.maxFields": "1"}, "maps or default values row by row"),
    ],
)
def test_settings_that_keep_the_scan_on_spark(spark, table, conf, reason):
    query = read(table, "id long, keyed map<long, array<double>>")
    assert reason in run_query(spark, query, conf | {"spark.gpu.fallback": "fail"}).error.message
