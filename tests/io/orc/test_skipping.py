"""Stripes are skipped by statistics, and go to Spark if its reader might skip them wrongly."""

import logging
import operator
from random import Random

import pytest

from spark_gpu.plan.types import DOUBLE, LONG, STRING, DataType
from tests.support.orc import TYPES, modern_value, run_scan, write
from tests.support.parquet import attributes, split_of, write_checksums
from tests.support.plans import predicate
from tests.support.tables import literal

TESTS = {
    "EqualTo": operator.eq,
    "LessThan": operator.lt,
    "LessThanOrEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqual": operator.ge,
}
TIMESTAMP, NOON = DataType("timestamp"), 1_700_000_000_000_000


def comparison(name, type, value):
    return predicate(name, *attributes({"a": type}), literal(type, value))


@pytest.mark.parametrize("type", [each for each in TYPES if each.kind != "binary"], ids=str)
def test_a_stripe_is_skipped_only_if_no_row_passes(host, tmp_path, type):
    random = Random(3)
    values = [modern_value(random, type) for _ in range(24)]
    values = [b"%x" % len(each) if type == STRING else each for each in values]
    values = sorted(each for each in values if each == each)
    path = write(tmp_path / "file", {"a": type}, [values], stripe_rows=4, row_index_stride=2)
    for name, holds in TESTS.items():
        skipped = 0
        for value in values[0], values[11], values[12], values[-1]:
            result = run_scan(host, path, {"a": type}, filters=(comparison(name, type, value),))
            kept = [each for (each,) in result.rows if holds(each, value)]
            assert kept == [each for each in values if holds(each, value)]
            skipped += result.metrics["skippedRowGroups"]
        assert skipped, name


def test_nulls_alternatives_and_gaps_between_row_groups(host, tmp_path):
    values = [None] * 4 + [1, 1, 9, 9] + [5, 6, None, 7]
    path = write(tmp_path / "file", {"a": LONG}, [values], stripe_rows=4, row_index_stride=2)
    [column] = attributes({"a": LONG})

    def read(test, **fields):
        return [
            each for (each,) in run_scan(host, path, {"a": LONG}, filters=(test,), **fields).rows
        ]

    five, is_null = comparison("EqualTo", LONG, 5), predicate("IsNull", column)
    assert read(five) == values[8:]
    assert read(predicate("IsNotNull", column)) == values[4:]
    assert read(predicate("Or", five, is_null)) == values[:4] + values[8:]
    assert read(predicate("In", column, literal(LONG, 9), literal(LONG, None))) == values[4:8]
    assert read(predicate("LessThan", literal(LONG, 7), column)) == values[4:8]
    assert read(predicate("Or", five, predicate("Unknown", column))) == values
    assert read(five, leading_filter=predicate("IsNull", column)) == values


@pytest.mark.parametrize(
    ("type", "compared", "harmless", "suspect"),
    [
        (DOUBLE, 0.0, 0.0, -0.0),
        (DataType("float"), -0.0, -0.0, 0.0),
        (DOUBLE, 1.0, float("-inf"), float("nan")),
        (STRING, "é".encode(), "😀".encode(), b"\xe9"),
        (TIMESTAMP, NOON + 500, NOON + 501, NOON + 499),
    ],
)
def test_values_that_sparks_reader_may_misjudge(
    device, tmp_path, type, compared, harmless, suspect
):
    path = write(tmp_path / "file", {"a": type}, [[harmless, suspect, harmless]], stripe_rows=1)
    tests = (comparison("EqualTo", type, compared),)
    result = run_scan(device, path, {"a": type}, pushed_tests=tests)
    assert (result.rows, len(result.handed_back)) == ([(harmless,)], 1)


@pytest.mark.parametrize(
    ("values", "is_refused"),
    [
        ([1.0, 0.0, -0.0, *[0.0] * 13, 1.0], False),
        ([1.0, 0.0, -0.0, *[0.0] * 14, 1.0], True),
        ([1.0, 0.0, -0.0], True),
        ([*[0.0] * 20, 1.0, *[-0.0] * 20], False),
    ],
)
def test_zeros_of_both_signs_that_could_fill_a_batch(device, tmp_path, values, is_refused):
    path = write(tmp_path / "file", {"a": DOUBLE}, [values])
    assert bool(run_scan(device, path, {"a": DOUBLE}).handed_back) == is_refused


def test_only_the_rest_of_a_faulty_file_is_handed_back(host, tmp_path, caplog):
    columns = {"a": DataType("date")}
    days = [[1, 2], [3, -200_000, 4], [5], [6], [7], [8]]
    paths = [
        write(tmp_path / str(at), columns, [own], stripe_rows=1) for at, own in enumerate(days)
    ]
    write_checksums(paths[2])
    paths[2].write_bytes(b"X" + paths[2].read_bytes()[1:])
    paths[3].write_bytes(paths[3].read_bytes()[:-9])
    paths[5].write_bytes(b"")
    with caplog.at_level(logging.INFO):
        result = run_scan(host, list(map(split_of, paths)), columns)
    assert result.rows == [(1,), (2,), (3,), (7,)]
    assert [number for number, _, _ in result.handed_back] == [1, 2, 3, 5]
    for reason in "needs rebasing", "checksum", "does not end as an ORC file does":
        assert reason in caplog.text
