"""Random ORC files, filters and damage against Spark. SPARK_GPU_ORC_SEEDS says which, as 0:500."""

import os
from random import Random

import pytest

from integration.harness import ALL_TYPES, random_columns, run_query, write_table
from integration.harness.orc import as_text, jvm_zone, scanned_orc, write_by_spark
from tests.support.orc import CODECS, random_file
from tests.support.parquet import mutated

SEEDS = range(*map(int, os.environ.get("SPARK_GPU_ORC_SEEDS", "0:2").split(":")))
ZONES = ["UTC", "UTC", "America/Sao_Paulo", "Europe/Berlin", "Asia/Kathmandu", "GMT-03:00"]


def random_value(random, columns, depth=0):
    """SQL over the flat columns, perhaps nested."""
    form = random.randrange(8) if depth < 3 else -1
    if form not in range(3):
        name = random.choice(columns)
        modern = {
            "c_date": "date'1600-01-01' + pmod(hash(c_date), 200000)",
            "c_timestamp": "timestamp_micros(xxhash64(c_timestamp) % 2000000000000000)",
        }
        return modern.get(name, name) if random.random() < 0.9 else name
    first, second = (random_value(random, columns, depth + 1) for _ in range(2))
    value = [
        f"named_struct('a', {first}, 'B', {second})",
        f"array_repeat({first}, int(id % {random.choice([1, 3, 9])}))",
        f"map(id, {first}, -1 - id, NULL)",
    ][form]
    return f"if(hash(id, {depth}) % {random.choice([3, 1000])} = 0, NULL, {value})"


def written_by_spark(random, spark, path):
    rows, distinct = random.choice([3, 400, 3000]), random.choice([None, 2, 50])
    table = random_columns(ALL_TYPES, rows, random.random(), random.choice([0, 0.2]), distinct)
    source = path.with_name("source")
    write_table(table, source, 1)
    values = [f"{random_value(random, table.column_names)} AS c{at}" for at in range(5)]
    order = random.choice(table.column_names)
    options = {
        "compression": random.choice(CODECS),
        "orc.write.format": random.choice(["0.11", "0.12", "0.12"]),
        "orc.encoding.strategy": random.choice(["SPEED", "COMPRESSION"]),
        "orc.compression.strategy": random.choice(["SPEED", "COMPRESSION"]),
        "orc.compress.size": random.choice(["200", "262144"]),
        "orc.dictionary.key.threshold": random.choice(["0", "0.8", "1"]),
        "orc.row.index.stride": random.choice(["0", "1000", "10000"]),
        "orc.stripe.row.count": random.choice(["1000", "100000"]),
        "orc.rows.between.memory.checks": "1",
        "orc.bloom.filter.columns": random.choice(["", "*"]),
        "orc.proleptic.gregorian": random.choice(["false", "true"]),
    }
    query = f"SELECT {', '.join(values)} FROM (SELECT * FROM parquet.`{source}` SORT BY {order})"
    write_by_spark(spark, query, path, **options)


def random_condition(random, spark, path):
    """Compares flat columns with values that they hold."""
    frame = spark.read.orc(str(path))
    flat = [(name, type) for name, type in frame.dtypes if "<" not in type and type != "binary"]
    if not flat or random.random() < 0.3:
        return "true"
    tests = []
    for name, type in random.sample(flat, min(len(flat), random.randint(1, 2))):
        query = f"SELECT hex(string({name})) FROM orc.`{path}` WHERE {name} IS NOT NULL"
        held = run_query(spark, query, {"spark.gpu.enabled": "false"}).rows
        if not held:
            return f"{name} IS NULL"
        a, b = (f"try_cast(string(x'{random.choice(held)[0]}') AS {type})" for _ in range(2))
        forms = [f"= {a}", f"< {a}", f">= {a}", f"!= {a}", f"<=> {a}", f"IN ({a}, {b})", "IS NULL"]
        tests.append(f"{name} {random.choice(forms)}")
    return random.choice([" AND ", " OR "]).join(tests)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_file(spark, tmp_path, seed):
    random, path = Random(seed), tmp_path / "table"
    if seed % 3 == 1:
        path.mkdir()
        random_file(random, path / "file.orc", random.choice([50, 2500]), row_index_stride=100)
    else:
        with jvm_zone(spark, random.choice(ZONES)):
            written_by_spark(random, spark, path)
    schema = spark.read.orc(str(path)).schema
    conf = {"spark.sql.files.maxPartitionBytes": random.choice(["20000", "1g"])}
    with jvm_zone(spark, random.choice(ZONES)):
        where = random_condition(random, spark, path)
        metrics = scanned_orc(spark, as_text(path, schema, where), conf, by=None, error=False)
        print(f"Spark's reader gave {metrics['sparkRows']} of {metrics['numOutputRows']} rows.")

        [file] = path.glob("*.orc")
        file.with_name(f".{file.name}.crc").unlink(missing_ok=True)
        data = file.read_bytes()
        file.write_bytes(mutated(random, data, random.randrange(len(data)), len(data)))
        scanned_orc(spark, as_text(path, schema), conf, by=None)
