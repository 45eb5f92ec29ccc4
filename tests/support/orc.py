"""Writes ORC files with pyarrow, and scans them with a record of what went back to Spark."""

import struct
import zlib
from base64 import b64encode
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import orc

from spark_gpu.io.scan import scan
from spark_gpu.memory import Allowance, Budget
from spark_gpu.plan.operators import Scan
from spark_gpu.plan.types import DataType, decimal
from spark_gpu.runtime.task import Task
from tests.support.parquet import Scanned, attributes, split_of
from tests.support.tables import arrow_array, device_rows, random_value

KINDS = "boolean byte short integer long float double string binary date timestamp"
TYPES = [*map(DataType, KINDS.split()), decimal(4, 1), decimal(18, 3), decimal(38, 10)]
CODECS = ["uncompressed", "snappy", "zstd", "zlib"]

# A directory of zones as the bridge sends it, with only the one in which pyarrow writes.
_GMT = struct.pack("<q3i4x2iq2i", 1, 48, 3, 24, 1, 0, -(1 << 60), 0, 0) + b"GMT"
OPTIONS = {
    "table_types": [],
    "case_sensitive": False,
    "batch_rows": 4096,
    "time_zones": b64encode(zlib.compress(_GMT)).decode(),
}


@dataclass
class ScannedOrc(Scanned):
    zone: str = "GMT"
    peak_bytes: int = 0

    def parameters(self, slot):
        return {"splits": [split | {"reader_zone": self.zone} for split in self.splits]}


def run_scan(device, source, columns, *, zone="GMT", memory=1 << 30, defaults=None, **fields):
    """`source` is a path or some splits. `columns` has types by name, partition columns last."""
    result = ScannedOrc(source if isinstance(source, list) else [split_of(source)], zone=zone)
    names = list(columns)[: len(columns) - len(result.splits[0]["constants"])]
    stored = [{"name": name, "default": (defaults or {}).get(name)} for name in names]
    options = OPTIONS | {"columns": stored} | fields.pop("options", {})
    op = Scan(output=attributes(columns), slot=0, file_format="orc", options=options, **fields)
    task = Task(device, result, memory=Allowance(Budget(memory, 1 << 30)))
    with task.running():
        for batch in scan(op, task):
            result.batches.append(batch.rows)
            result.rows += device_rows(device, list(columns.values()), batch)
    result.metrics, result.peak_bytes = task.metrics[op.id], task.memory.budget.device.peak
    return result


def write(path, columns, values, stripe_rows=None, **options):
    """`values` has a list of stored values for each of `columns`."""
    arrays = [
        pa.array(own, pa.timestamp("us")) if type.kind == "timestamp" else arrow_array(type, own)
        for type, own in zip(columns.values(), values, strict=True)
    ]
    return write_table(path, pa.table(arrays, list(columns)), stripe_rows, **options)


def write_table(path, table, stripe_rows=None, **options):
    """The writer looks at a stripe's size after each batch, and a float makes it grow at once."""
    if stripe_rows:
        table = table.append_column("ballast", pa.repeat(1.0, len(table)))
        options |= {"batch_size": stripe_rows, "stripe_size": 1}
    orc.write_table(table, path, **options)
    return path


def modern_value(random, type):
    """One that the device reads: no date to be rebased, and zeros of one sign."""
    if type.kind == "date":
        return random.choice([-141_427, 2_932_896, random.randint(-40_000, 40_000)])
    if type.kind == "timestamp":
        micros = random.randint(10**6, 2**52) // (unit := 10 ** random.randrange(7)) * unit
        return random.choice([micros, -random.randint(1, 2 * 10**9) * 10**6])
    value = random_value(random, type)
    return 0.0 if isinstance(value, float) and not value else value


def random_column(random, type, rows, nulls):
    """Stretches of repeats, of sequences, of a few outliers and of noise, for every kind of run."""
    values = []
    while len(values) < rows:
        count, style = random.choice([1, 2, 5, 40, 600]), random.randrange(5)
        pool = [modern_value(random, type) for _ in range(random.choice([1, 3, 50]))]
        part = random.choices(pool, k=count)
        if type.kind in ("short", "integer", "long", "date") and style < 3:
            first, step = random.randint(-999, 999), random.randint(-9, 9)
            part = [first + at * step for at in range(count)]
            if style == 1:
                part = sorted(random.choices(range(-3000, 3000), k=count), reverse=step < 0)
            elif style == 2:
                part = [
                    first + random.randrange(30_000 if random.random() < 0.02 else 9) for _ in part
                ]
        values += part
    return [None if random.random() < nulls else value for value in values[:rows]]


def random_file(random, path, rows, columns=None, **options):
    """Returns the columns' types by name, and the rows."""
    columns = columns or {f"c{at}": type for at, type in enumerate(random.sample(TYPES, 7))}
    values = [
        random_column(random, type, rows, random.choice([0, 0, 0.002, 0.5, 1]))
        for type in columns.values()
    ]
    chosen = {
        "stripe_rows": random.choice([rows // 3 + 1, rows]),
        "compression": random.choice(CODECS),
        "file_version": random.choice(["0.11", "0.12", "0.12"]),
        "dictionary_key_size_threshold": random.choice([0, 0.1, 1]),
    }
    write(path, columns, values, **chosen | options)
    return columns, list(zip(*values, strict=True))
