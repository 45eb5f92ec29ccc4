"""What the tests of written files share."""

import gzip
import os
import re
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from integration.harness import settings
from spark_gpu.io.parquet.write.footer import CREATED_BY

ON_SPARK = {"spark.gpu.enabled": "false"}
ON_DEVICE = {"spark.gpu.fallback": "fail"}
SEEDS = range(*map(int, os.environ.get("SPARK_GPU_WRITE_SEEDS", "0:1").split(":")))


def random_shape(random, types, depth, keys=("int", "string")):
    """For `random_nested`."""
    kind = random.choice(["flat", "array", "struct", "map"]) if depth else "flat"
    if kind == "flat":
        return random.choice(types)
    parts = [random_shape(random, types, depth - 1, keys) for _ in range(random.randint(1, 3))]
    if kind == "struct":
        return {f"f{at}": part for at, part in enumerate(parts)}
    return parts[:1] if kind == "array" else (random.choice(keys), parts[0])


def is_ours(file):
    return pq.read_metadata(file).created_by == CREATED_BY


def contents(folder):
    """By path, less the job's id, what each file holds."""
    found = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        name = re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", "", str(path.relative_to(folder)))
        found[name].append(_content(path) if path.name.startswith("part-") else ())
    return {name: sorted(files, key=repr) for name, files in found.items()}


def _content(path):
    """For Parquet the schema, the footer, the codec and the rows; for text the bytes."""
    if path.suffix != ".parquet":
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us", page_checksum_verification=True)
    schema = str(file.schema).partition("\n")[2]
    codec = file.metadata.num_rows and file.metadata.row_group(0).column(0).compression
    table = file.read() if file.num_row_groups else file.schema_arrow.empty_table()
    columns = (column.cast(_raw(column.type)).to_pylist() for column in table.columns)
    rows = sorted(map(repr, zip(*columns, strict=True)))
    return schema, sorted(file.metadata.metadata.items()), codec, rows


def _raw(type):
    """Python's own types hold neither every timestamp nor every string."""
    if pa.types.is_map(type):
        return pa.map_(_raw(type.key_type), _raw(type.item_type))
    if pa.types.is_list(type):
        return pa.list_(_raw(type.value_type))
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_raw(field.type)) for field in type])
    return {pa.string().id: pa.binary(), pa.timestamp("us").id: pa.int64()}.get(type.id, type)


def error_of(action):
    """The conditions in the chain of causes, outermost first."""
    try:
        action()
    except Exception as error:
        conditions = re.findall(r"\[([A-Z_.]{8,})\]", str(error))
        return tuple(dict.fromkeys(conditions)) or pytest.fail(str(error))
    return None


def outline_of_insert(spark, query, using, conf):
    """Where each node would run, if the query's rows were inserted into a table of their types."""
    fields = ", ".join(f"{name} {kind}" for name, kind in spark.sql(query).dtypes)
    spark.sql(f"CREATE TABLE kept ({fields}) USING {using}")
    try:
        with settings(spark, conf | ON_DEVICE):
            state, sql = spark._jsparkSession.sessionState(), spark._jvm.org.apache.spark.sql
            insert = state.sqlParser().parsePlan(f"INSERT INTO kept {query}")
            unrun = state.executePlan(insert, sql.execution.CommandExecutionMode.SKIP())
            return sql.sparkgpu.planning.Outline.of(unrun).text()
    finally:
        spark.sql("DROP TABLE kept")
