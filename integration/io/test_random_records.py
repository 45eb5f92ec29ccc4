"""CSV and JSON with random schemas, options and damage. SPARK_GPU_RECORD_SEEDS chooses how many."""

import os
from functools import partial
from random import Random

import pyarrow as pa
import pytest

from integration.harness import run_query
from integration.harness.scans import NOT_ADAPTIVE, scan_metrics
from spark_gpu.plan.types import NESTED
from tests.support import records

SEEDS = range(*map(int, os.environ.get("SPARK_GPU_RECORD_SEEDS", "0:12").split(":")))
LINES = 600
TIMES = {"date", "timestamp", "timestamp_ntz"}
CORRUPT = "_corrupt_record"

COMMON = {
    "mode": ["DROPMALFORMED"],
    "timeZone": ["America/Los_Angeles", "+03:00", "Europe/Amsterdam"],
    "dateFormat": ["yyyy-MM-dd", "yyyy-dd-MM", "y-M-d"],
    "timestampFormat": ["yyyy-MM-dd HH:mm:ss", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"],
    "timestampNTZFormat": ["yyyy-MM-dd HH:mm:ss.SSSSSS"],
    "enableDateTimeParsingFallback": ["true", "false"],
}
CSV = COMMON | {
    "sep": [";", "\t", "|", "\x01", " "],
    "quote": ["'", '"'],
    "escape": ['"', '"', "\\", "/"],
    "comment": ["#", "a"],
    "header": ["true"],
    "nullValue": ["NULL", "0", "ab"],
    "emptyValue": ["NULL", "7", ""],
    "nanValue": ["1", "c"],
    "ignoreLeadingWhiteSpace": ["true"],
    "ignoreTrailingWhiteSpace": ["true"],
    "encoding": ["ISO-8859-1", "US-ASCII", "utf-8"],
    "preferDate": ["false"],
    "unescapedQuoteHandling": ["SKIP_VALUE", "STOP_AT_CLOSING_QUOTE"],
}
JSON = COMMON | {
    "allowComments": ["true"],
    "allowSingleQuotes": ["false"],
    "allowNumericLeadingZeros": ["true"],
    "allowNonNumericNumbers": ["false"],
    "allowUnquotedControlChars": ["true"],
    "allowBackslashEscapingAnyCharacter": ["true"],
}
SETTINGS = {
    "spark.sql.files.maxPartitionBytes": ["3001", "8192"],
    "spark.sql.csv.parser.columnPruning.enabled": ["false"],
    "spark.sql.csv.filterPushdown.enabled": ["false"],
    "spark.sql.json.enablePartialResults": ["false"],
    "spark.sql.json.enableExactStringParsing": ["false"],
    "spark.sql.session.timeZone": ["Asia/Kolkata", "America/New_York"],
}
ALWAYS = NOT_ADAPTIVE | {
    "spark.gpu.fallback": "allow",
    "spark.sql.caseSensitive": "true",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
}


def some_of(random, choices):
    return {key: random.choice(values) for key, values in choices.items() if random.random() < 0.25}


def shown(name, type):
    """Python holds neither every time that Spark does, nor a map with a repeated key."""
    return f"string({name}) AS {name}" if type.holds(TIMES | NESTED) else name


def as_map(options):
    texts = (f"string(x'{text.encode().hex()}')" for pair in options.items() for text in pair)
    return f"map({', '.join(texts)})"


def random_scan(random, path, format, row, options):
    """Some of the columns, and perhaps a filter that Spark's parser applies."""
    columns = [shown(*each) for each in zip(row.names, row.parts, strict=True)]
    chosen = random.sample(columns, random.randint(1, len(columns)))
    schema = ", ".join(f"{n} {records.ddl(t)}" for n, t in zip(row.names, row.parts, strict=True))
    if random.random() < 0.5:
        schema, chosen = f"{schema}, {CORRUPT} string", [*chosen, CORRUPT]
    where = random.choice(["true", "true", f"{random.choice(row.names)} IS NOT NULL"])

    def query(spark):
        frame = spark.read.load(str(path), format, schema, **options)
        # In one task, so that the first error is the same each time.
        return frame.where(where).selectExpr(chosen).coalesce(1)

    print(schema, chosen, where, options)
    return query


def compare_scan(same_as_spark, random, path, format, row, options, make):
    path.write_bytes(records.file_of(random, records.random_lines(random, LINES, make, 0.15)))
    query, conf = random_scan(random, path, format, row, options), some_of(random, SETTINGS)
    print(conf)
    node = f"Gpu{format.title()}Scan"
    outcome = same_as_spark(query, ALWAYS | conf, ordered=True, on_device=[node])
    metrics = scan_metrics(outcome)
    assert outcome.error or metrics["deviceBytes"]


@pytest.mark.parametrize("seed", SEEDS)
def test_csv(same_as_spark, tmp_path, seed):
    random = Random(seed)
    row, options = records.random_row(random, 0), some_of(random, CSV)
    make = partial(records.csv_line, random, row, 0.04, **options)
    compare_scan(same_as_spark, random, tmp_path / "rows.csv", "csv", row, options, make)


@pytest.mark.parametrize("seed", SEEDS)
def test_json(same_as_spark, tmp_path, seed):
    random = Random(seed)
    row, options = records.random_row(random, 3), some_of(random, JSON)
    make = partial(records.json_value, random, row, 0.01)
    compare_scan(same_as_spark, random, tmp_path / "rows.json", "json", row, options, make)


@pytest.mark.parametrize("seed", SEEDS)
def test_from_json_and_to_json(same_as_spark, parquet_view, seed):
    random = Random(seed)
    types = iter(partial(records.random_type, random, 4), None)
    type = next(type for type in types if type.is_nested and not type.holds({"timestamp_ntz"}))
    make = partial(records.json_value, random, type, 0.01)
    documents = [*records.random_lines(random, LINES, make, 0.15), None, b"", b" "]
    parquet_view("documents", pa.table({"bytes": pa.array(documents, pa.binary())}), files=1)

    reading = some_of(random, {key: JSON[key] for key in JSON if key != "mode"})
    writing = some_of(random, {"ignoreNullFields": ["false"], "dateFormat": ["d MMM yyyy"]})
    options = as_map(reading | {"mode": "permissive"})
    parsed = f"from_json(string(bytes), '{records.ddl(type)}', {options})"
    written = f"to_json(parsed, {as_map({'ignoreNullFields': 'true'} | writing)})"
    rows = f"SELECT *, {parsed} AS parsed FROM documents"
    query = f"SELECT bytes, string(parsed), {written} FROM ({rows})"
    conf = ALWAYS | some_of(random, SETTINGS) | {"spark.gpu.fallback": "fail"}
    same_as_spark(query, conf, ordered=True, on_device=["GpuFromJson"])


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_from_csv(spark, same_as_spark, parquet_view, seed):
    random = Random(seed)
    row, options = records.random_row(random, 0), some_of(random, CSV) | {"mode": "permissive"}
    make = partial(records.csv_line, random, row, 0.04, **options)
    lines = [*records.random_lines(random, LINES, make, 0.15), None, b"", b" "]
    parquet_view("lines", pa.table({"bytes": pa.array(lines, pa.binary())}), files=1)
    schema = ", ".join(f"{n} {records.ddl(t)}" for n, t in zip(row.names, row.parts, strict=True))
    calls = [
        f"from_csv(string(bytes), '{schema}, {CORRUPT} string', {as_map(options)})",
        f"from_csv(string(bytes), '{schema}').{random.choice(row.names)}",
    ]
    query = f"SELECT bytes, {', '.join(f'string({call})' for call in calls)} FROM lines"
    conf = ALWAYS | some_of(random, SETTINGS) | {"spark.gpu.fallback": "fail"}
    if error := run_query(spark, query, conf | {"spark.gpu.enabled": "false"}).error:
        # The tokenizer's message counts the lines that it has seen.
        outcome = run_query(spark, query, conf)
        assert outcome.error.type == error.type and "GpuFromCsv" in outcome.plan
    else:
        same_as_spark(query, conf, ordered=True, on_device=["GpuFromCsv"])
