"""The CSV, JSON, text and Parquet files in Spark's own tests jar, with the plugin off and on."""

import os
from contextlib import suppress
from pathlib import Path

import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import functions as f
from pyspark.sql.types import StructType

from integration import harness
from integration.harness.scans import NOT_ADAPTIVE
from integration.harness.session import settings
from integration.spark_suite.files import ROOT

FOLDER = Path(os.environ.get("SPARK_GPU_SUITE_DATA", ROOT / "test-data"))
CONF = NOT_ADAPTIVE | {"spark.gpu.fallback": "allow"}
CORRUPT = "_corrupt_record"

# What a file was written for. Each is also read with no options.
OPTIONS = {
    "cars-alternative.csv": {"sep": "|", "quote": "'"},
    "cars.tsv": {"sep": "\t"},
    "cars-null.csv": {"nullValue": "null"},
    "cars-empty-value.csv": {"emptyValue": "empty"},
    "cars_iso-8859-1.csv": {"encoding": "iso-8859-1"},
    "comments.csv": {"comment": "~"},
    "comments-whitespaces.csv": {"comment": "#", "ignoreLeadingWhiteSpace": "true"},
    "dates.csv": {"timestampFormat": "dd/MM/yyyy HH:mm"},
    "numbers.csv": {"nullValue": "--", "nanValue": "NAN", "positiveInf": "INF"},
    "unescaped-quotes.csv": {"escape": '"'},
}
# Spark gives these no schema.
SCHEMAS = {
    "group-field-with-enum-as-logical-annotation.parquet": "my_list array<string>",
    "interval-using-fixed-len-byte-array.parquet": "c0 binary",
    "timemillis-in-i64.parquet": "c1 long",
    "timestamp-nanos.parquet": "birthday long",
}


def files(*patterns):
    names = sorted({path.name for pattern in patterns for path in FOLDER.glob(pattern)})
    assert names, f"{FOLDER} has no {patterns}"
    return pytest.mark.parametrize("name", names)


def inferred(spark, format, path, **options):
    with settings(spark, {"spark.gpu.enabled": "false"}):
        return spark.read.load(str(path), format, **options).schema


def compare(spark, format, path, schema, conf=None, **options):
    """Python holds neither every time nor every map that Spark does, so values come as text."""

    def query(session):
        rows = session.read.load(str(path), format, schema, **options)
        rows = rows.toDF(*(f"c{at}" for at in range(len(rows.columns))))
        return rows.select(*(f.col(name).cast("string").cast("binary") for name in rows.columns))

    node = f"Gpu{format.title()}Scan"
    harness.same_as_spark(spark, query, CONF | (conf or {}), ordered=True, on_device=[node])


def compare_modes(spark, format, path, schema, **options):
    fields = [field for field in schema if field.name != CORRUPT] or StructType().add("a", "string")
    compare(spark, format, path, StructType(list(fields)).add(CORRUPT, "string"), **options)
    for mode in "DROPMALFORMED", "FAILFAST":
        compare(spark, format, path, StructType(list(fields)), mode=mode, **options)


@files("*.csv", "*.tsv", "*.csv.bz2")
def test_csv(spark, name):
    path = FOLDER / name
    compare(spark, "csv", path, f"a string, b int, c double, {CORRUPT} string")
    options = OPTIONS.get(name, {}) | {"header": "true"}
    schema = inferred(spark, "csv", path, inferSchema=True, **options)
    compare_modes(spark, "csv", path, schema, **options)


@files("*.json")
def test_json(spark, name):
    """Read as UTF-8 lines, the files in other encodings are damaged input."""
    path, schema = FOLDER / name, StructType()
    with suppress(AnalysisException):
        schema = inferred(spark, "json", path)
    compare_modes(spark, "json", path, schema)


@files("*.txt", "*.json", "cars-crlf.csv", "*.zst")
def test_text(spark, name):
    compare(spark, "text", FOLDER / name, "value string")


@files("*.parquet", "*.parq")
def test_parquet(spark, name):
    path = FOLDER / name
    schema = SCHEMAS.get(name) or inferred(spark, "parquet", path)
    for mode in ["EXCEPTION", "CORRECTED", "LEGACY"] if "1582" in name else ["CORRECTED"]:
        conf = {f"spark.sql.parquet.{kind}RebaseModeInRead": mode for kind in ("datetime", "int96")}
        compare(spark, "parquet", path, schema, conf)
