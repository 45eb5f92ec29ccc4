"""Parquet that the plugin writes, against what plain Spark writes."""

from pathlib import Path
from random import Random

import duckdb
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as f

from integration.harness import ALL_TYPES, run_query, same_as_spark, settings
from integration.harness.compare import first_difference
from integration.harness.coverage import claim, reaching_the_device
from integration.harness.nested import random_nested
from integration.harness.scans import PARQUET
from integration.harness.writes import (
    ON_DEVICE,
    ON_SPARK,
    SEEDS,
    contents,
    error_of,
    is_ours,
    outline_of_insert,
    random_shape,
)
from spark_gpu.cli.main import main

REBASE = "spark.sql.parquet.datetimeRebaseModeInWrite"
INT96_REBASE = "spark.sql.parquet.int96RebaseModeInWrite"
CONCURRENT = "spark.sql.maxConcurrentOutputFileWriters"
TIMESTAMP_TYPE = "spark.sql.parquet.outputTimestampType"
AS_THEY_ARE = {REBASE: "CORRECTED", INT96_REBASE: "CORRECTED"}
AS_THEY_ARE |= {key.replace("Write", "Read"): mode for key, mode in AS_THEY_ARE.items()}
EMPTY_PARTITION_VALUES = claim("Empty2Null")


@pytest.fixture(scope="module", autouse=True)
def source(spark, random_table):
    with settings(spark, AS_THEY_ARE):
        yield random_table("to_write", ALL_TYPES, rows=300, distinct=40)


@pytest.fixture
def write_both(spark, tmp_path):
    """Calls `write(path)` without the plugin and with it, and compares the folders or errors."""

    def compare(write, conf=None, on_device=True, mode=ON_DEVICE):
        def attempt(folder, mode):
            with settings(spark, (conf or {}) | mode):
                return error_of(lambda: write(str(folder)))

        theirs, ours = tmp_path / "spark", tmp_path / "plugin"
        error = attempt(theirs, ON_SPARK)
        assert attempt(ours, mode) == error
        assert contents(ours) == contents(theirs)
        if not error:
            files = [file for file in ours.rglob("*.parquet") if pq.read_metadata(file).num_rows]
            assert {is_ours(file) for file in files} <= {on_device}
        return error or (theirs, ours)

    return compare


def read_by_spark(spark, folder, condition="true"):
    def query(spark):
        return spark.read.parquet(str(folder)).where(condition)

    outcome = run_query(spark, query, ON_SPARK)
    assert outcome.rows, outcome.error
    return outcome.rows


def read_by_duckdb(folder):
    query = f"SELECT columns(*)::VARCHAR FROM read_parquet('{folder}/**/*.parquet')"
    with duckdb.connect(config={"threads": 1}) as database:
        return database.sql(query).fetchall()


@pytest.mark.parametrize("timestamps, codec", [("INT96", "snappy"), ("TIMESTAMP_MICROS", "zstd")])
def test_every_type_reads_back_equal(spark, source, write_both, timestamps, codec):
    more = "1 AS `never null`", "INTERVAL 1 DAY * id AS d", "IF(id = 9, double('nan'), id) AS odd"
    frame = source.selectExpr("*", *more)
    options = {"compression": codec, "parquet.block.size": "9000"}
    theirs, ours = write_both(
        lambda path: frame.select("*").write.options(**options).parquet(path),
        {TIMESTAMP_TYPE: timestamps},
    )
    assert all(pq.read_metadata(file).num_row_groups > 1 for file in ours.glob("*.parquet"))
    assert not first_difference(read_by_duckdb(theirs), read_by_duckdb(ours))
    assert not first_difference(read_by_spark(spark, theirs), read_by_spark(spark, ours))
    # Only NaN passes, and statistics must not hide it.
    assert [row.id for row in read_by_spark(spark, ours, "odd > 1e9")] == [9]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_schemas_read_back_equal(spark, write_both, tmp_path, seed):
    random = Random(seed)
    shapes = {f"c{at}": random_shape(random, ALL_TYPES, depth=3) for at in range(12)}
    table = random_nested(shapes, random.choice([70, 300]), seed, random.choice([3, 30, None]))
    pq.write_table(table, tmp_path / "source")
    options = {
        "compression": ["snappy", "gzip", "none", "zstd"][seed % 4],
        "parquet.block.size": random.choice([200_000, 128 << 20]),
        "parquet.page.size": random.choice([500, 1 << 20]),
    }
    theirs, ours = write_both(
        lambda path: (
            spark.read.parquet(f"{tmp_path}/source").write.options(**options).parquet(path)
        ),
        {TIMESTAMP_TYPE: random.choice(["INT96", "TIMESTAMP_MICROS"])},
    )
    assert not first_difference(read_by_duckdb(theirs), read_by_duckdb(ours))
    assert not first_difference(read_by_spark(spark, theirs), read_by_spark(spark, ours))


def test_required_parts_and_field_ids_are_sparks(spark, write_both):
    nested = "named_struct('ids', array(id, 1), 'by', map(id, array(struct(id)))) AS nested"
    frame = spark.range(50, numPartitions=1).selectExpr("id", nested)
    frame = frame.select(f.col("id").alias("id", metadata={"parquet.field.id": 7}), "nested")
    _, ours = write_both(lambda path: frame.select("*").write.parquet(path))
    [file] = ours.glob("*.parquet")
    assert pq.read_schema(file).field("id").metadata == {b"PARQUET:field_id": b"7"}
    assert [leaf.max_definition_level for leaf in pq.read_metadata(file).schema] == [0, 1, 1, 2]


def test_files_are_as_small_as_sparks_and_their_page_indexes_hide_no_rows(spark, write_both):
    """Each column is of a kind for which Spark's writer makes another choice."""
    columns = {
        "unique": "xxhash64(id)",
        "few": "string(pmod(xxhash64(id), 50))",
        "runs": "id div 21",
        "outgrowing": "concat(repeat('é', 40), id div 3)",
        "instants": "timestamp_seconds(1000003 * pmod(xxhash64(id), 30011))",
        "sparse": "IF(id % 50 = 0, id / 7, NULL)",
        "lists": "array_repeat(id div 1000, int(id % 3))",
    }
    frame = spark.range(90_000, numPartitions=1)
    frame = frame.selectExpr("id", *(f"{value} AS {name}" for name, value in columns.items()))
    folders = write_both(lambda path: frame.select("*").write.parquet(path))
    theirs, ours = (pq.read_metadata(*each.glob("*.parquet")).row_group(0) for each in folders)
    for at in range(theirs.num_columns):
        wanted, got = theirs.column(at), ours.column(at)
        assert got.total_compressed_size <= 1.05 * wanted.total_compressed_size, got.path_in_schema
        assert got.has_dictionary_page == wanted.has_dictionary_page, got.path_in_schema
        assert got.has_column_index == wanted.has_column_index, got.path_in_schema
    condition = f"id = 20000 OR runs = 2857 OR outgrowing = '{'é' * 40}29999' OR sparse = 7000"
    assert not first_difference(*(read_by_spark(spark, each, condition) for each in folders))
    same_as_spark(spark, lambda spark: spark.read.parquet(str(folders[1])).where(condition))


def test_rows_from_an_operator_of_sparks(source, write_both, tmp_path):
    frame = source.selectExpr("*", "array(reflect('java.lang.Long', 'toOctalString', id)) AS octal")
    ansi = {"spark.sql.ansi.enabled": "true"}

    def write(path):
        frame.select("*").write.parquet(path)
        failing = source.selectExpr("reflect('java.lang.Long', 'toOctalString', 9 div id) AS octal")
        failing.write.parquet(path, mode="append")

    assert "DIVIDE_BY_ZERO" in write_both(write, ansi, mode={})
    assert {is_ours(file) for file in tmp_path.glob("plugin/*.parquet")} == {True}


def test_a_captured_write_makes_its_files_and_replays(spark, write_both, tmp_path, capsys):
    frame = spark.range(90, numPartitions=1).selectExpr("array(id) AS ids", "id div 50 AS part")
    write_both(
        lambda path: frame.select("*").write.partitionBy("part").parquet(path),
        mode=ON_DEVICE | {"spark.gpu.capture.dir": f"{tmp_path}/capture"},
    )
    assert main(["replay", f"{tmp_path}/capture", "--device", "host"]) == 0
    assert "0 different, 0 unchecked" in capsys.readouterr().out


def test_buckets(spark, source, write_both):
    def write(path):
        writer = source.select("id", "c_string", "c_int", "c_boolean").write
        writer = writer.partitionBy("c_boolean").bucketBy(3, "c_string", "c_int").sortBy("id")
        writer.option("maxRecordsPerFile", 15).saveAsTable("bucketed", path=path)
        spark.sql("DROP TABLE bucketed")

    _, ours = write_both(write)
    ids = [pq.ParquetFile(file).read()["id"].to_pylist() for file in ours.glob("*/*_00002.c001.*t")]
    assert ids and all(each == sorted(each) for each in ids)


def test_timestamps_read_back_under_every_reader_setting(spark, write_both):
    micros = 1_700_000_000_000_001, -1, -86_400_000_000, -(10**17), -3 * 10**17, 2**63 - 1, "NULL"
    stamp = f"timestamp_micros(element_at(array{micros}, int(id) + 1)) AS at".replace("'", "")
    frame = spark.range(len(micros), numPartitions=1).selectExpr("id", stamp)
    zone = {"spark.sql.session.timeZone": "America/New_York"}
    folders = write_both(lambda path: frame.select("*").write.parquet(path), zone)
    for reader in [
        {PARQUET + "int96TimestampConversion": "true"},
        {PARQUET + "int96TimestampConversion": "true", PARQUET + "enableVectorizedReader": "false"},
        {PARQUET + "int96RebaseModeInRead": "LEGACY"},
        {PARQUET + "int96RebaseModeInRead": "EXCEPTION"},
    ]:
        theirs, ours = (
            run_query(spark, f"SELECT unix_micros(at) FROM parquet.`{folder}`", conf).rows
            for folder in folders
            for conf in [ON_SPARK | zone | reader]
        )
        assert ours == theirs
        assert ours[1] == (-1,)


def test_aggregates_that_spark_answers_from_the_footer(spark, source, write_both):
    odd = {
        "infinite": "double('inf') + id",
        "zero": "float(id * 0)",
        "negative_zero": "-(id * 0d)",
        "nan": "IF(id = 9, double('nan'), id)",
        "absent": "IF(id < 0, 1d, NULL)",
        "long": "IF(id % 2 = 0, repeat('z', 5000), NULL)",
    }
    frame = source.selectExpr("*", *(f"{value} AS {name}" for name, value in odd.items()))
    plain = [f"c_{kind}" for kind in ("boolean", "tinyint", "smallint", "int", "bigint", "date")]
    folders = write_both(lambda path: frame.select("*").write.parquet(path))
    conf = ON_SPARK | {
        PARQUET + "aggregatePushdown": "true",
        "spark.sql.sources.useV1SourceList": "",
    }

    def answers(columns, *functions):
        calls = [f"{function}({column})" for column in columns for function in functions]
        outcomes = [
            run_query(spark, lambda s, at=folder: s.read.parquet(str(at)).selectExpr(*calls), conf)
            for folder in folders
        ]
        assert all("PushedAggregation: []" not in each.plan for each in outcomes)
        theirs, ours = (repr(each.rows) if each.rows else "fails" for each in outcomes)
        assert ours == theirs
        return ours

    assert answers(set(frame.columns) - {"long"}, "count") != "fails"
    assert answers([*plain, "infinite", "zero", "negative_zero"], "min", "max") != "fails"
    assert answers(["nan"], "min") == answers(["absent"], "max") == "fails"


def test_a_filter_finds_the_zero_of_the_other_sign(spark, write_both):
    frame = spark.range(3, numPartitions=1).selectExpr("id", "-(id * 1d) AS x")
    for folder in write_both(lambda path: frame.select("*").write.parquet(path)):
        assert [row.id for row in read_by_spark(spark, folder, "x = 0")] == [0]


def test_written_statistics_hide_no_rows(spark, write_both):
    """The script's second table is written by both, and plain Spark runs its queries on each."""
    script = Path(__file__).parents[1] / "sql/cases/written-statistics-hide-no-rows.sql"
    rows, table, _, *queries = script.read_text().strip().split(";\n")
    spark.sql(rows.partition(" AS ")[2]).createOrReplaceTempView("src")
    folders = write_both(lambda path: spark.sql(table.partition(" AS ")[2]).write.parquet(path))
    for query in queries:
        theirs, ours = (
            run_query(spark, query.replace("FROM t", f"FROM parquet.`{folder}`"), ON_SPARK).rows
            for folder in folders
        )
        assert theirs and not first_difference(theirs, ours)


def test_partitions_and_a_limit_on_records(spark, source, write_both):
    text = "element_at(array('', NULL, 'a/b=c', 'é'), int(id % 4) + 1) AS text"
    frame = source.selectExpr("id", "c_decimal_18_4", text, "c_boolean")

    def write(path):
        writer = frame.select("*").write.option("maxRecordsPerFile", 20)
        writer.partitionBy("text", "c_boolean").parquet(path)

    with reaching_the_device(spark, EMPTY_PARTITION_VALUES):
        theirs, ours = write_both(write)
    assert list(ours.glob("text=__HIVE_DEFAULT_PARTITION__/*/*.c001.*"))
    assert not first_difference(read_by_duckdb(theirs), read_by_duckdb(ours))


def test_every_save_mode(spark, write_both):
    def write(path):
        def rows(start, end):
            frame = spark.range(start, end, numPartitions=1).selectExpr("id", "id div 10 AS part")
            return frame.write.partitionBy("part")

        rows(40, 50).parquet(path, mode="errorifexists")
        rows(0, 20).parquet(path, mode="overwrite")
        rows(15, 30).parquet(path, mode="append")
        rows(50, 60).parquet(path, mode="ignore")
        rows(5, 7).option("partitionOverwriteMode", "dynamic").parquet(path, mode="overwrite")
        assert error_of(lambda: rows(0, 1).parquet(path)) == ("PATH_ALREADY_EXISTS",)

    _, ours = write_both(write)
    ids = sorted(row.id for row in read_by_spark(spark, ours))
    assert ids == sorted([5, 6, *range(10, 20), *range(15, 30)])


def test_an_empty_result_keeps_its_schema(source, write_both):
    _, ours = write_both(lambda path: source.where("id < 0").select("id").write.parquet(path))
    assert [pq.read_schema(file).names for file in ours.glob("*.parquet")] == [["id"]]


def test_a_write_that_fails_half_way_leaves_what_was_there(spark, write_both):
    def write(path):
        spark.range(3, numPartitions=1).write.parquet(path)
        failing = spark.range(9000, numPartitions=1).selectExpr("9 div (id - 8000) AS id")
        failing.write.option("maxRecordsPerFile", 3000).parquet(path, mode="append")

    assert "DIVIDE_BY_ZERO" in write_both(write, {"spark.sql.ansi.enabled": "true"})


@pytest.mark.parametrize("value", ["day", "array(struct(id, map(id, day)))"])
def test_an_old_date_is_refused_as_spark_refuses_it(spark, write_both, value):
    def write(path):
        days = spark.range(9, numPartitions=1).selectExpr("id", "date'1582-10-20' - int(id) AS day")
        days.where("day >= '1582-10-15'").selectExpr(f"{value} AS x").write.parquet(path)
        days.selectExpr(f"{value} AS x").write.parquet(path, mode="append")

    error = write_both(write, {REBASE: "EXCEPTION"})
    assert "INCONSISTENT_BEHAVIOR_CROSS_VERSION.WRITE_ANCIENT_DATETIME" in error


def test_a_table_with_a_static_partition_counts_its_rows(spark, tmp_path):
    spark.sql(
        f"CREATE TABLE t (v long, p int) USING parquet PARTITIONED BY (p) LOCATION '{tmp_path}'"
    )
    try:
        with settings(spark, ON_DEVICE):
            insert = spark.sql("INSERT INTO t PARTITION (p = 7) SELECT id FROM to_write")
        plan = insert._jdf.queryExecution().executedPlan().commandPhysicalPlan()
        assert "GpuWriteFiles" in plan.treeString()
        assert plan.metrics().apply("numOutputRows").value() == 300
        assert spark.sql("SHOW PARTITIONS t").collect() == [("p=7",)]
    finally:
        spark.sql("DROP TABLE t")


@pytest.mark.parametrize(
    "columns, clause, conf, reason",
    [
        ("id", "CLUSTERED BY (id) INTO 2 BUCKETS", {CONCURRENT: "4"}, CONCURRENT),
        ("id, c_float", "PARTITIONED BY (c_float)", {}, "partition column of float"),
        (f"{'array(' * 9}id{')' * 9} AS ids", "", {}, "nested too deeply"),
        ("array(c_date) AS days", "", {REBASE: "LEGACY"}, "rebases"),
        ("id", "OPTIONS ('parquet.bloom.filter.enabled' 'true')", {}, "bloom.filter.enabled is"),
        ("id", "", {"spark.sql.parquet.writeLegacyFormat": "true"}, "writeLegacyFormat"),
    ],
)
def test_what_stays_on_sparks_writer(spark, columns, clause, conf, reason):
    outline = outline_of_insert(spark, f"SELECT {columns} FROM to_write", f"parquet {clause}", conf)
    assert reason in outline
    assert "GpuWriteFiles" not in outline
