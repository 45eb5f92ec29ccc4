"""The Parquet scan gives what Spark's reader gives, and does the reading itself where it can."""

import os
from decimal import Decimal
from random import Random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql.types import LongType, StructField, StructType

from integration.harness import ALL_TYPES, plan_nodes, random_columns, run_query, settings
from integration.harness.scans import NOT_ADAPTIVE, PARQUET, read, scan_metrics, write
from tests.support.nested_parquet import random_nested_file


@pytest.fixture
def tables(spark):
    """Runs statements on plain Spark, and afterwards drops the tables `t` and `u`."""

    def run(*statements, conf=None):
        with settings(spark, {"spark.gpu.enabled": "false"} | (conf or {})):
            for statement in statements:
                spark.sql(statement)

    yield run
    run("DROP TABLE IF EXISTS t", "DROP TABLE IF EXISTS u")


@pytest.fixture(scope="module")
def every_type(tmp_path_factory):
    path = tmp_path_factory.mktemp("parquet") / "types.parquet"
    pq.write_table(random_columns(rows=300), path, row_group_size=70)
    return path


@pytest.mark.parametrize(
    "writing",
    [
        {},
        {PARQUET + "writeLegacyFormat": "true", PARQUET + "compression.codec": "gzip"},
        {
            PARQUET + "outputTimestampType": "TIMESTAMP_MILLIS",
            PARQUET + "compression.codec": "zstd",
        },
        {"parquet.enable.dictionary": "false", PARQUET + "compression.codec": "lz4_raw"},
    ],
)
def test_files_from_spark(spark, scanned, every_type, tmp_path, writing):
    with settings(spark, writing | {"spark.gpu.enabled": "false"}):
        spark.read.parquet(str(every_type)).write.parquet(str(tmp_path / "out"))
    scanned(read(tmp_path / "out"))


@pytest.mark.parametrize("seed", range(4))
def test_random_files_from_each_writer(spark, scanned, tmp_path, seed):
    random = Random(seed)
    types = random.sample(ALL_TYPES, 6)
    table = random_columns(types, 700, seed, random.choice([0, 0.2]), random.choice([5, None]))

    def codec(*others):
        return random.choice(["snappy", "gzip", "zstd", *others])

    by_pyarrow = write(
        tmp_path / "pyarrow",
        table,
        compression=codec("none", "lz4"),
        data_page_size=random.choice([50, 900]),
        data_page_version=random.choice(["1.0", "2.0"]),
        write_batch_size=random.choice([9, 1024]),
        row_group_size=random.choice([300, 700]),
    )
    duckdb.from_arrow(table).write_parquet(str(tmp_path / "duckdb"), compression=codec("lz4_raw"))
    options = {
        "compression": codec("none", "lz4_raw"),
        "parquet.page.row.count.limit": random.choice([100, 20_000]),
        "parquet.dictionary.page.size": random.choice([200, 1 << 20]),
    }
    with settings(spark, {"spark.gpu.enabled": "false"}):
        read(by_pyarrow)(spark).write.options(**options).parquet(str(tmp_path / "spark"))
    for writer in ("pyarrow", "duckdb", "spark"):
        scanned(read(tmp_path / writer))


def test_nested_int96_before_the_first_julian_day(scanned, tables):
    tables(
        """CREATE TABLE t USING parquet AS SELECT array(timestamp_micros(n)) AS times
           FROM VALUES (0), (-210866803199999999), (-210866803200000001) AS v(n)"""
    )
    scanned("SELECT unix_micros(times[0]) FROM t")


def test_delta_encodings_from_spark(spark, scanned, every_type, tmp_path):
    with settings(spark, {"spark.gpu.enabled": "false"}):
        frame = spark.read.parquet(str(every_type))
        writer = frame.selectExpr("*", "if(id % 5 = 0, null, array(struct(*), null)) AS all").write
        options = {"parquet.writer.version": "v2", "parquet.enable.dictionary": "false"}
        writer.options(**options).parquet(str(tmp_path / "out"))
    scanned(read(tmp_path / "out"))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SPARK_GPU_NESTED_SEEDS", 3))))
def test_random_nested_files(spark, scanned, tmp_path, seed):
    # Not every release of Spark reads BYTE_STREAM_SPLIT.
    random_nested_file(Random(seed), tmp_path / "f", 200, column_encoding=None)
    # Python cannot hold every date and string, so their hashes are compared.
    hashes = [f"xxhash64(string(c{at}))" for at in range(3)]
    scanned(lambda spark: read(tmp_path / "f")(spark).selectExpr(*hashes))


def test_each_split_reads_the_row_groups_that_spark_would(scanned, every_type):
    def query(spark):
        return read(every_type)(spark).selectExpr("id", "spark_partition_id()")

    scanned(query, {"spark.sql.files.maxPartitionBytes": "3000"}, ordered=True)
    scanned(f"SELECT count(*) FROM parquet.`{every_type}`")


def test_row_groups_are_skipped(scanned, every_type):
    assert scanned(read(every_type, where="id BETWEEN 100 AND 150"))["skippedRowGroups"] == 3
    table = f"parquet.`{every_type}`"
    query = f"SELECT id FROM {table} WHERE id >= (SELECT max(id) FROM {table})"
    assert scanned(query)["skippedRowGroups"] == 4


STORED = {
    "int": pa.array([-(2**31), None, 100], pa.int32()),
    "small": pa.array([-128, None, 127], pa.int32()),
    "long": pa.array([-(2**63), None, 5], pa.int64()),
    "u8": pa.array([255, None, 0], pa.uint8()),
    "u16": pa.array([65535, None, 0], pa.uint16()),
    "u32": pa.array([2**32 - 1, None, 0], pa.uint32()),
    "u64": pa.array([2**64 - 1, None, 0], pa.uint64()),
    "float": pa.array([0.1, None, float("nan")], pa.float32()),
    "decimal": pa.array([Decimal("-999.99"), None, Decimal("0.01")], pa.decimal128(5, 2)),
    "date": pa.array([-1, None, 20000], pa.date32()),
    "millis": pa.array([-1, None, 10**12], pa.timestamp("ms", "UTC")),
    "micros": pa.array([-1, None, 10**15], pa.timestamp("us")),
    "text": pa.array(["é", None, ""]),
    "fixed": pa.array([b"ab", None, b"cd"], pa.binary(2)),
}
WIDENED = {
    "int": ["bigint", "double", "decimal(10,0)", "decimal(14,3)", "decimal(30,0)"],
    "small": ["tinyint", "smallint"],
    "long": ["decimal(20,0)", "decimal(38,18)"],
    "u8": ["smallint", "int", "bigint", "double"],
    "u16": ["int", "bigint"],
    "u32": ["bigint"],
    "u64": ["decimal(20,0)"],
    "float": ["double"],
    "decimal": ["decimal(9,2)", "decimal(7,4)", "decimal(18,2)", "decimal(18,9)", "decimal(38,30)"],
    "date": ["timestamp_ntz"],
    "millis": ["timestamp", "timestamp_ntz"],
    "micros": ["timestamp", "timestamp_ntz"],
    "text": ["binary"],
    "fixed": ["binary"],
}


@pytest.mark.parametrize(
    "layout", [{}, {"use_dictionary": False, "store_decimal_as_integer": True}]
)
def test_widened_types(scanned, tmp_path, layout):
    pairs = [(name, type) for name, types in WIDENED.items() for type in types]
    columns = {f"c{at}": STORED[name] for at, (name, _) in enumerate(pairs)}
    schema = ", ".join(f"c{at} {type}" for at, (_, type) in enumerate(pairs))
    scanned(read(write(tmp_path / "f", columns, **layout), schema))


@pytest.mark.parametrize(
    ("name", "type", "fails"),
    [
        ("int", "tinyint", False),
        ("int", "date", False),
        ("u32", "int", True),
        ("micros", "bigint", False),
        ("long", "int", True),
        ("int", "string", True),
        ("decimal", "decimal(5,3)", True),
    ],
)
def test_mismatched_types_are_left_to_spark(scanned, tmp_path, name, type, fails):
    path = write(tmp_path / "f", {"a": STORED[name]})

    def query(spark):
        return read(path, f"a {type}")(spark).selectExpr("CAST(a AS STRING)")

    scanned(query, by=None if fails else "spark", error=fails)


def test_column_names(scanned, tmp_path):
    path = write(
        tmp_path / "f", {"ShopID": [1, 2], "RÉGION": ["n", None], "a": [3, 4], "A": [5, 6]}
    )
    sensitive = {"spark.sql.caseSensitive": "true"}
    scanned(read(path, "shopid bigint, `région` string, absent date", "`Région` = 'n'"))
    scanned(read(path, "shopid bigint, A bigint"), sensitive)
    scanned(read(path, "a bigint"), by=None, error=True)


def test_added_columns_and_defaults(scanned, tables):
    tables(
        "CREATE TABLE t USING parquet AS SELECT * FROM VALUES (1), (2) AS v(id)",
        """ALTER TABLE t ADD COLUMNS (tier STRING DEFAULT 'basic', score DECIMAL(5,2),
           price DECIMAL(25,2) DEFAULT -1.5, ratio FLOAT DEFAULT 0.1)""",
        "INSERT INTO t VALUES (3, 'gold', 1.50, 2, 3), (4, NULL, NULL, NULL, NULL)",
    )
    scanned("SELECT * FROM t")
    scanned("SELECT id FROM t WHERE tier = 'basic' AND score IS NULL")


def test_intervals(scanned, tables):
    tables(
        """CREATE TABLE t USING parquet AS SELECT make_ym_interval(1, n) months,
           make_dt_interval(n, 2) days, array(make_dt_interval(n)) spans
           FROM VALUES (-40), (3), (NULL) AS v(n)"""
    )
    scanned("SELECT string(months), days, spans FROM t WHERE months > INTERVAL '0-1' YEAR TO MONTH")


def test_partition_values_and_escaped_paths(scanned, tables):
    tables(
        """CREATE TABLE t USING parquet PARTITIONED BY (p, d, n) AS
           SELECT id, p, date_add(DATE '2020-01-01', id % 2) d, CAST(-id AS DECIMAL(20,1)) n
           FROM VALUES (1, 'two words'), (2, 'in/out'), (3, 'k=v'), (4, '100%'), (5, '%41'),
             (6, 'c+d:e'), (7, ''), (8, NULL) AS v(id, p)"""
    )
    scanned("SELECT * FROM t")
    assert scanned("SELECT n FROM t WHERE p IN ('in/out', '%41') OR p IS NULL")["numFiles"] == 4


def test_only_ancient_values_are_rebased_by_spark(scanned, tables):
    legacy = {PARQUET + f"{kind}RebaseModeInWrite": "LEGACY" for kind in ("datetime", "int96")}
    tables(
        "CREATE TABLE t (id INT, d DATE, ts TIMESTAMP) USING parquet",
        "INSERT INTO t VALUES (1, DATE '1582-10-15', TIMESTAMP '1900-01-01 00:00:00')",
        "INSERT INTO t VALUES (2, DATE '1215-06-15', TIMESTAMP '1215-06-15 09:30:00')",
        conf=legacy,
    )
    scanned("SELECT id, d FROM t", by="device spark")
    scanned("SELECT id, ts FROM t", by="device spark")
    scanned("SELECT id FROM t WHERE d = DATE '1215-06-15'", by="spark")


def test_rebase_modes_decide_for_other_writers(scanned, tmp_path):
    days = pa.array([1, 2, -200_000, 3], pa.date32())
    path = write(tmp_path / "f", {"d": days}, row_group_size=2)
    scanned(read(path, datetimeRebaseMode="CORRECTED"))
    scanned(read(path, datetimeRebaseMode="LEGACY"), by="spark")
    scanned(read(path), {PARQUET + "datetimeRebaseModeInRead": "EXCEPTION"}, by=None, error=True)


def test_rows_are_neither_lost_nor_doubled_when_spark_takes_over(scanned, tmp_path):
    values = pa.array([*range(100), 1000, *range(19)], pa.int32())
    for name in "ab":
        write(tmp_path / name, {"a": values}, row_group_size=10)
    splits = {"spark.sql.files.maxPartitionBytes": "700", "spark.sql.files.openCostInBytes": "0"}
    scanned(read(tmp_path, "a tinyint"), splits, by="device spark", ordered=True)
    as_rows = {"spark.sql.codegen.wholeStage": "false"}
    scanned(read(tmp_path, "a tinyint"), as_rows, by="spark", ordered=True)


@pytest.mark.parametrize("damage", ["footer", "page"])
def test_corrupt_files(scanned, tmp_path, damage):
    write(tmp_path / "good", {"a": [1, 2]})
    bad = write(tmp_path / "bad", {"a": [3, 4, 5, 6]}, row_group_size=2)
    data = bad.read_bytes()
    page = pq.read_metadata(bad).row_group(1).column(0).data_page_offset
    bad.write_bytes(data[:-9] if damage == "footer" else data[:page] + bytes(4) + data[page + 4 :])
    scanned(read(tmp_path, "a bigint"), by=None, error=True)
    by = "device" if damage == "footer" else "device spark"
    scanned(read(tmp_path, "a bigint", ignoreCorruptFiles=True), by=by)


def test_a_changed_bit_fails_hadoops_checksum(spark, scanned, tmp_path):
    spark.range(0, 1000, 1, 1).write.parquet(str(tmp_path / "out"), compression="none")
    [path] = tmp_path.glob("out/part-*.parquet")
    data = bytearray(path.read_bytes())
    data[2000] ^= 1
    path.write_bytes(data)
    scanned(read(path.parent), by=None, error=True)


@pytest.mark.parametrize("ignore", [False, True])
def test_missing_files(scanned, tmp_path, ignore):
    write(tmp_path / "kept", {"a": [1]})

    def query(spark):
        doomed = write(tmp_path / "doomed", {"a": [2]})
        frame = read(tmp_path, ignoreMissingFiles=ignore)(spark)
        doomed.unlink()
        return frame

    scanned(query, by="device" if ignore else None, error=not ignore)


def test_buckets_keep_their_partitioning_and_order(same_as_spark, scanned, tables):
    tables(
        """CREATE TABLE t USING parquet CLUSTERED BY (k) SORTED BY (k) INTO 4 BUCKETS AS
           SELECT /*+ COALESCE(1) */ id * 7 % 50 AS k, id AS v FROM range(200)"""
    )
    conf = {"spark.sql.autoBroadcastJoinThreshold": "-1"}
    for query in "SELECT k, sum(v) FROM t GROUP BY k", "SELECT * FROM t JOIN t u USING (k)":
        nodes = plan_nodes(same_as_spark(query, conf, on_device=["GpuParquetScan"]).plan)
        assert not [node for node in nodes if "Exchange" in node]
    scanned("SELECT * FROM t WHERE k = 7")
    conf = {"spark.sql.legacy.bucketedTableScan.outputOrdering": "true"}
    query = "SELECT * FROM t SORT BY k"
    conf |= {"spark.sql.sources.bucketing.autoBucketedScan.enabled": "false"}
    assert not [n for n in plan_nodes(same_as_spark(query, conf, ordered=True).plan) if "Sort" in n]


def test_dynamic_pruning_reads_the_same_files(spark, scanned, tables):
    tables(
        """CREATE TABLE t USING parquet PARTITIONED BY (p) AS
           SELECT id, id % 6 p FROM range(0, 60, 1, 1)""",
        "CREATE TABLE u USING parquet AS SELECT id p, id % 3 kind FROM range(0, 6, 1, 1)",
    )
    query = "SELECT id FROM t JOIN u USING (p) WHERE kind = 1"
    plain = run_query(spark, query, NOT_ADAPTIVE | {"spark.gpu.enabled": "false"})
    assert scanned(query)["numFiles"] == scan_metrics(plain)["numFiles"] == 2


def test_exchanges_over_equal_scans_are_reused(same_as_spark, every_type):
    def query(low, other_low):
        part = f"SELECT c_boolean, count(*) FROM parquet.`{every_type}` WHERE id > {{}} GROUP BY 1"
        return f"{part.format(low)} UNION ALL {part.format(other_low)}"

    assert "ReusedExchange" in same_as_spark(query(5, 5), NOT_ADAPTIVE).plan
    assert "ReusedExchange" not in same_as_spark(query(5, 6), NOT_ADAPTIVE).plan


def test_facts_about_each_file(scanned, tmp_path):
    for name, value in (("p=1/a b", 1), ("p=1/c", 1000), ("p=2/d", 2)):
        write(tmp_path / name, {"a": pa.array([0] * 20 + [value], pa.int32())}, row_group_size=5)
    names = "path", "name", "size", "block_start", "block_length", "modification_time"
    facts = [f"_metadata.file_{name}" for name in names]
    splits = {"spark.sql.files.maxPartitionBytes": "600", "spark.sql.files.openCostInBytes": "0"}

    def query(where):
        return lambda spark: read(tmp_path, "a tinyint", where)(spark).select("*", *facts)

    scanned(query("true"), splits | {"spark.gpu.fallback": "fail"}, by="device spark")
    assert scanned(query("_metadata.file_name = 'd' AND a > 0"))["numFiles"] == 1


def test_task_metrics_count_what_the_scan_read(spark, tmp_path):
    paths = [write(tmp_path / str(value), {"a": [value] * 5}) for value in (1, 2, 3)]
    context = spark.sparkContext
    context.setLocalProperty("spark.jobGroup.id", "counted")
    outcome = run_query(spark, read(tmp_path, "a bigint"), {"spark.gpu.fallback": "fail"})
    context.setLocalProperty("spark.jobGroup.id", None)
    context._jsc.sc().listenerBus().waitUntilEmpty()
    [job] = context.statusTracker().getJobIdsForGroup("counted")
    [stage] = context.statusTracker().getJobInfo(job).stageIds
    totals = context._jsc.sc().statusStore().lastStageAttempt(stage)
    assert totals.inputRecords() == len(outcome.rows) == 15
    assert totals.inputBytes() == sum(path.stat().st_size for path in paths)


@pytest.mark.parametrize(
    ("column", "conf", "reason"),
    [
        ("a", {PARQUET + "enableVectorizedReader": "false"}, "enableVectorizedReader"),
        ("a", {"parquet.page.verify-checksum.enabled": "true"}, "verify-checksum"),
    ],
)
def test_scans_that_stay_on_spark(spark, same_as_spark, tmp_path, column, conf, reason):
    schema = pa.schema([pa.field("a", pa.int64(), metadata={"PARQUET:field_id": "1"})])
    pq.write_table(pa.table([[1, 2]], schema), tmp_path / "f")

    def query(spark):
        field = StructField("a", LongType(), metadata={"parquet.field.id": 1})
        return read(tmp_path, StructType([field]))(spark).groupBy(column).count()

    same_as_spark(query, conf, on_device=["GpuHashAggregate"], on_spark=["FileScan"])
    with pytest.raises(AssertionError, match=reason):
        same_as_spark(query, conf)


def test_columns_among_nested_ones(scanned, tmp_path):
    path = write(tmp_path / "f", {"pair": [[1, 2], None], "home": [{"zip": 1}, None], "id": [7, 8]})
    scanned(f"SELECT home.zip FROM parquet.`{path}`")
    scanned(f"SELECT id FROM parquet.`{path}`")


def test_another_file_system(scanned, tmp_path):
    for at in range(3):
        write(tmp_path / f"p={at}/f", {"a": range(1 + at * 40_000), "b": range(1 + at * 40_000)})
    mount = {"fs.viewfs.mounttable.test.link./data": tmp_path.as_uri()}
    scanned("SELECT p, sum(a), max(b) FROM parquet.`viewfs://test/data` GROUP BY p", mount)
