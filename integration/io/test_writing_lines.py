"""CSV and JSON files that the plugin writes, byte for byte against plain Spark's."""

from random import Random

import pyarrow.parquet as pq
import pytest

from integration.harness import ALL_TYPES, settings
from integration.harness.nested import random_nested
from integration.harness.writes import (
    ON_DEVICE,
    ON_SPARK,
    SEEDS,
    contents,
    outline_of_insert,
    random_shape,
)

TYPES = [type for type in ALL_TYPES if type != "binary"]
OPTIONS = {
    "csv": {
        "header": ["true"],
        "sep": [";", "||", "\t"],
        "lineSep": ["\r\n", "~"],
        "escape": ['"'],
        "quoteAll": ["true"],
        "nullValue": ["NULL"],
        "ignoreTrailingWhiteSpace": ["false"],
    },
    "json": {"lineSep": ["\r\n", "<end>"], "ignoreNullFields": ["false"], "encoding": ["utf-8"]},
}
SHARED_OPTIONS = {
    "compression": ["gzip"],
    "timeZone": ["Asia/Kolkata"],
    "timestampFormat": ["yyyy/MM/dd HH:mm"],
    "maxRecordsPerFile": ["70"],
}


@pytest.fixture
def write_both(spark, tmp_path):
    """Saves `writer()` without the plugin and with it, and compares the folders."""

    def compare(writer):
        with settings(spark, ON_SPARK):
            writer().save(f"{tmp_path}/spark")
        with settings(spark, ON_DEVICE):
            writer().save(f"{tmp_path}/plugin")
        assert "GpuWriteLines" in last_plan(spark)
        found = contents(tmp_path / "plugin")
        assert found == contents(tmp_path / "spark")
        return [data for name, [data] in found.items() if data != ()]

    return compare


def last_plan(spark):
    spark._jsc.sc().listenerBus().waitUntilEmpty()
    executions = spark._jsparkSession.sharedState().statusStore().executionsList()
    return executions.last().physicalPlanDescription()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("format", OPTIONS)
def test_random_rows_and_options(spark, write_both, tmp_path, format, seed):
    random = Random(f"{format} {seed}")
    shapes = {f'a,"{at}é': type for at, type in enumerate(TYPES)}
    if format == "json":
        shapes |= {f"n{at}": random_shape(random, TYPES, 2, keys=["string"]) for at in range(4)}
    pq.write_table(random_nested(shapes, seed=seed, distinct=None), tmp_path / "source")
    choices = OPTIONS[format] | SHARED_OPTIONS
    options = {key: random.choice(each) for key, each in choices.items() if random.random() < 0.4}
    frame = spark.read.parquet(f"{tmp_path}/source", datetimeRebaseMode="CORRECTED")
    assert all(write_both(lambda: frame.select("*").write.format(format).options(**options)))


def test_each_csv_file_has_a_header_and_a_lone_null_is_no_line(spark, write_both):
    text = "element_at(array('a', NULL, '', 'x\\ny', '#'), int(id % 5) + 1) AS `the, text`"
    frame = spark.range(10, numPartitions=1).selectExpr(text, "id div 5 AS part")
    files = write_both(
        lambda: frame.select("*").write.format("csv").option("header", True).partitionBy("part")
    )
    assert files == [b'"the, text"\na\n""\n"x\ny"\n"#"\n'] * 2


def test_an_empty_result_has_its_header(spark, write_both):
    frame = spark.range(9, numPartitions=1).where("id * id = 2")
    assert write_both(lambda: frame.select("*").write.format("csv").option("header", True)) == [
        b"id\n"
    ]


def test_json_keeps_a_null_in_a_column_that_has_a_default(spark, tmp_path):
    spark.sql(f"CREATE TABLE t (id long, v long DEFAULT 7) USING json LOCATION '{tmp_path}'")
    try:
        insert = "INSERT INTO t SELECT id, nullif(id, 0) AS v FROM range(0, 2, 1, 1)"
        plan = spark.sql(f"EXPLAIN {insert}").first().plan
        assert "GpuProject" in plan and "GpuWriteLines" not in plan
        spark.sql(insert)
    finally:
        spark.sql("DROP TABLE t")
    [file] = tmp_path.glob("*.json")
    assert file.read_text() == '{"id":0,"v":null}\n{"id":1,"v":1}\n'


@pytest.mark.parametrize(
    "using, reason",
    [
        ("json OPTIONS (pretty true)", "pretty"),
        ("json OPTIONS (encoding 'UTF-16LE')", "only UTF-8"),
        ("csv OPTIONS (lineSep '¶')", "not ASCII"),
    ],
)
def test_what_stays_on_sparks_writer(spark, using, reason):
    outline = outline_of_insert(spark, "SELECT id FROM range(9)", using, {})
    assert reason in outline
    assert "GpuWriteLines" not in outline
