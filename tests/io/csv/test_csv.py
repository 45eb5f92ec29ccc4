"""What the CSV kernel reads itself, and what it leaves to Spark."""

import struct
from random import Random

import pytest

from spark_gpu.plan.types import BOOLEAN, DOUBLE, INTEGER, LONG, STRING, DataType, decimal
from tests.support.lines import scan_lines, written
from tests.support.parquet import split_of

TEXTS = {"a": STRING, "b": STRING}


def read(device, folder, lines, columns=TEXTS, **options):
    return scan_lines(device, "csv", written(folder, lines), columns, lambda _: 0, **options)


@pytest.mark.parametrize(
    ("line", "options", "row"),
    [
        ('"a,b",é', {}, ("a,b", "é")),
        (r'"a\"b\\","c\d"', {}, ('a"b\\', r"c\d")),
        ('"a""b",c"d', {"escape": ord('"')}, ('a"b', 'c"d')),
        ('"",', {}, (None, None)),
        ('"",NA', {"null_value": "NA"}, ("", None)),
        ('"", ', {"empty_value": "none"}, ("none", " ")),
        (' a \t "b"', {"delimiter": 9, "trims_leading": True, "trims_trailing": True}, ("a", "b")),
        ("a,b,c,d", {"fields": [3, 1], "required_fields": None}, ("d", "b")),
        ("a,b", {"fields": [1, 5], "required_fields": None}, ("b", None)),
    ],
)
def test_fields(device, tmp_path, line, options, row):
    scanned = read(device, tmp_path, [line], **options)
    assert scanned.rows == [tuple(each if each is None else each.encode() for each in row)]


def test_lines_that_are_left_to_spark(device, tmp_path):
    lines = [b"a", b"a,b,c", b'"a,b', b'"a"x,b', b'"a""b",c', b"a,\xff", b"a,\0", rb'"a\\",",b"']
    scanned = read(device, tmp_path, [*lines, " \t", "#a,b"], comment=ord("#"))
    assert (scanned.rows, scanned.refused) == ([], lines)


@pytest.mark.parametrize(
    ("type", "values", "refused"),
    [
        (INTEGER, {"-2147483648": -(2**31), "+07": 7}, ["2147483648", "1.0", " 1", "-"]),
        (LONG, {"9223372036854775807": 2**63 - 1}, ["9223372036854775808", "18446744073709551617"]),
        (BOOLEAN, {"TRUE": True, "false": False}, ["1", "tru", " true"]),
        (decimal(4, 2), {"1.005": 101, "-99.99": -9999, "0E-18": 0, "7": 700}, ["99.995", "1 "]),
        (DataType("date"), {"1970-02-01": 31}, ["1970-02-30", "1970-2-1"]),
        (DataType("timestamp"), {"1970-01-01T01:00:00.5+01:00": 500_000}, ["10:30", "now"]),
    ],
    ids=str,
)
def test_values(device, tmp_path, type, values, refused):
    scanned = read(device, tmp_path, [*values, *refused], {"value": type})
    assert scanned.rows == [(value,) for value in values.values()]
    assert scanned.refused == [line.encode() for line in refused]


def test_doubles_are_rounded_correctly(device, tmp_path):
    random = Random(0)
    digits = [str(random.randrange(10 ** random.randint(1, 22))) for _ in range(2000)]
    lines = [f"{text[: (at := random.randrange(20))]}.{text[at:]}" for text in digits]
    lines += ["9007199254740993", "-0.0", "1e-400", "NaN", "-Inf"]
    scanned = read(device, tmp_path, lines, {"value": DOUBLE})
    assert [struct.pack("d", *row) for row in scanned.rows] == [
        struct.pack("d", float(t)) for t in lines
    ]


def test_spark_checks_each_distinct_header_once(device, tmp_path):
    files = [["", "#x", "a,b", "1,2"], ["a,b", "3,4", "a,b"], ["A,B"], [""]]
    splits = [split_of(written(tmp_path, lines, str(at))) for at, lines in enumerate(files)]
    scanned = scan_lines(device, "csv", splits, TEXTS, lambda _: 0, header=True, comment=ord("#"))
    assert scanned.rows == [(b"1", b"2"), (b"3", b"4"), (b"a", b"b")]
    assert scanned.first_records == scanned.refused == [b"a,b", b"A,B"]


def test_lines_that_are_surely_malformed_need_no_help_from_spark(device, tmp_path):
    columns = {"a": INTEGER, "b": DOUBLE, "corrupt": STRING}
    rows = {b"N/A,1.5": (None, 1.5), b"1,n/a": (1, None), b"1": (1, None), b"1,2,3": (1, 2.0)}
    rare = ["\u0661,1".encode(), b"1, NaN", b"1,1d", b"0" * 20 + b",1"]
    options = {"is_permissive": True, "fields": [0, 1, None], "required_fields": 2}
    scanned = read(device, tmp_path, [*rows, *rare, b"1,2"], columns, **options)
    assert scanned.rows == [*((*row, line) for line, row in rows.items()), (1, 2.0, None)]
    assert scanned.refused == rare
