"""Seeded random tables, heavy in boundary values and repeats. Types are named as in SQL."""

import re
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq

_INTEGERS = {"tinyint": pa.int8(), "smallint": pa.int16(), "int": pa.int32(), "bigint": pa.int64()}
_ARROW = _INTEGERS | {
    "boolean": pa.bool_(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
}
ALL_TYPES = [*_ARROW, "decimal(7,2)", "decimal(18,4)", "decimal(25,0)", "decimal(38,10)"]

_DAY = 86_400_000_000
# A day inside the years 1 to 9999, which are all that Python can collect.
_FIRST_DAY, _LAST_DAY = -719_161, 2_932_895
# Also the Gregorian reform, the epoch and a leap day.
_DAYS = [_FIRST_DAY, _LAST_DAY, -141_428, -141_427, -1, 0, 1, 11_016]
_FLOATS = [0.0, 0.5, 1.0, 1.5, 2.5, 0.1, 2.0**31, 2.0**63, float("inf"), float("nan")]
_FLOAT_LIMITS = {
    "float": [1e-45, 1.1754944e-38, 3.4028234e38, 2.0**24],
    "double": [5e-324, 2.2250738585072014e-308, 1.7976931348623157e308, 2.0**53],
}
_WORDS = ["", " ", "a", "A", "ab", "a ", " a", "a\0", "%", "_", "\\", "é", "ß", "日本", "😀", "12"]
_WORDS += ["-1.5", "a shared prefix that is longer than a word"]


def column_name(type):
    """`c_int` for int, `c_decimal_7_2` for decimal(7,2)."""
    return "c_" + re.sub(r"\W+", "_", type).strip("_")


def random_columns(columns=ALL_TYPES, rows=200, seed=0, nulls=0.15, distinct=None):
    """An Arrow table with `id`, which counts rows, and then the columns.

    columns: types by column name, or just types, to be named by `column_name`.
    distinct: the most values in a column. Tables of any seed share them, so that joins match.
    """
    named = columns if isinstance(columns, dict) else {column_name(t): t for t in columns}
    arrays = {"id": pa.array(range(rows), pa.int64())}
    for name, type in named.items():
        random, shared = Random(f"{seed} {name}"), Random(type)
        pool = [_value(shared, type) for _ in range(distinct or 0)]
        values = [random.choice(pool) if pool else _value(random, type) for _ in range(rows)]
        values = [None if random.random() < nulls else value for value in values]
        arrays[name] = pa.array(values, _ARROW.get(type) or pa.decimal128(*_digits(type)))
    return pa.table(arrays)


def write_table(table, folder, files=2, **parquet_options):
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(files):
        start, end = (table.num_rows * edge // files for edge in (index, index + 1))
        pq.write_table(table[start:end], folder / f"part-{index}.parquet", **parquet_options)


def _value(random, type):
    if type == "boolean":
        return random.random() < 0.5
    if type in _INTEGERS:
        limit = 2 ** (_INTEGERS[type].bit_width - 1)
        return _integer(random, -limit, limit - 1)
    if type in _FLOAT_LIMITS:
        special = random.choice(_FLOATS + _FLOAT_LIMITS[type])
        ordinary = [random.uniform(0, 1000), 10 ** random.uniform(-20, 20)]
        return random.choice([1, -1]) * random.choice([special, special, *ordinary])
    if type in ("string", "binary"):
        text = "".join(random.choices(_WORDS, k=random.choice([1, 1, 2, 5])))
        return text if type == "string" else text.encode() + random.randbytes(random.randint(0, 2))
    if type == "date":
        return _day(random)
    if type.startswith("timestamp"):
        return _day(random) * _DAY + random.choice([0, 1, _DAY - 1, random.randrange(_DAY)])
    precision, scale = _digits(type)
    return Decimal(f"{_integer(random, 1 - 10**precision, 10**precision - 1)}e-{scale}")


def _integer(random, low, high):
    sign, bits = random.choice([1, -1]), random.randrange(high.bit_length())
    edge = random.choice([low, low + 1, high - 1, high])
    round_number = random.choice([2**bits, 5 * 10 ** (bits // 4)]) + random.randint(-1, 1)
    others = [random.randint(0, 3), round_number, random.getrandbits(bits + 1)]
    return max(low, min(high, random.choice([edge, *(sign * other for other in others)])))


def _day(random):
    anywhere = random.randint(_FIRST_DAY, _LAST_DAY)
    return random.choice([random.choice(_DAYS), random.randint(0, 25_000), anywhere])


def _digits(type):
    precision, scale = re.fullmatch(r"decimal\((\d+), ?(\d+)\)", type).groups()
    return int(precision), int(scale)
