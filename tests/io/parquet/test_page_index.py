"""The pages of a row group are skipped by the page index of a sorted column."""

import operator
import re
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_gpu.device import open_device
from spark_gpu.io.parquet import page_index
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.types import BOOLEAN, FLOATING, LONG, STRING
from tests.support.parquet import (
    TYPES,
    attributes,
    mutated,
    random_column,
    run_scan,
    split_of,
    write,
    write_checksums,
)
from tests.support.tables import exact, literal

COLUMNS = {"n": LONG, "text": STRING}
N, TEXT = (each.reference() for each in attributes(COLUMNS))
PAGED = {"write_page_index": True, "data_page_size": 300, "write_batch_size": 10}
COMPARISONS = {"EqualTo": operator.eq, "LessThan": operator.lt, "GreaterThanOrEqual": operator.ge}


@pytest.fixture(scope="module")
def host():
    return open_device("host")


@pytest.fixture(autouse=True)
def small_row_groups_too(monkeypatch):
    monkeypatch.setattr(page_index, "_WORTH_NARROWING", 0)
    monkeypatch.setattr(page_index, "_WORTH_NARROWING_REMOTE", 0)


def call(name, *children):
    return Expression(name, BOOLEAN, children, {})


def n_is(name, *values):
    return call(name, N, *(literal(LONG, value) for value in values))


def numbered(path, numbers, **options):
    """Pages of `n` have 40 rows, and those of `text` other numbers of rows."""
    values = [list(numbers), [b"row %d" % n for n in numbers]]
    return write(path, COLUMNS, values, **PAGED | {"use_dictionary": False} | options)


def numbers_read(device, source, *conditions, page_indexes=True):
    result = run_scan(device, source, COLUMNS, conditions, page_indexes=page_indexes)
    assert not result.handed_back
    assert all(text == b"row %d" % n for n, text in result.rows)
    return [n for n, _ in result.rows]


def test_each_kind_of_filter(device, tmp_path):
    path, every = numbered(tmp_path / "f", range(1000)), range(1000)
    late, early = n_is("GreaterThan", 500), n_is("LessThanOrEqual", 600)
    for conditions, kept in [
        ([n_is("EqualTo", 519)], range(480, 520)),
        ([n_is("In", 90, 10)], range(120)),
        ([n_is("GreaterThanOrEqual", 960)], range(960, 1000)),
        ([late, early], range(480, 640)),
        ([call("And", late, early)], range(480, 640)),
        ([late, n_is("LessThan", 100)], []),
        ([call("Or", n_is("EqualTo", 1), n_is("EqualTo", 2))], every),
        ([n_is("GreaterThan", 100)], every),
    ]:
        assert numbers_read(device, path, *conditions) == list(kept)
    assert numbers_read(device, path, late, early, page_indexes=False) == list(every)


@pytest.mark.parametrize("remote", [False, True])
def test_narrowed_and_whole_row_groups_keep_their_order(host, tmp_path, remote):
    path = numbered(tmp_path / "f", range(3000), row_group_size=1000)
    write_checksums(path)
    between = n_is("GreaterThan", 990), n_is("LessThan", 2010)
    found = numbers_read(host, [split_of(path, remote=remote)] * 2, *between)
    assert found == list(range(960, 2040)) * 2


@pytest.mark.parametrize(
    "numbers",
    [Random(1).choices(range(1000), k=30_000), [0, 999] * 15_000],
    ids=["unsorted", "equal bounds"],
)
def test_an_index_that_saves_nothing_is_read_once(host, tmp_path, numbers):
    path = numbered(tmp_path / "f", numbers, row_group_size=1000)

    def reads(**options):
        splits = [split_of(path, remote=True)]
        result = run_scan(host, splits, COLUMNS, [n_is("EqualTo", 500)], **options)
        assert len(result.rows) == 30_000
        return len([now for now, _ in result.fetches if now])

    assert reads(page_indexes=True) == reads() + 1


def test_a_row_group_without_an_index_is_read_whole(host, tmp_path):
    path = numbered(tmp_path / "f", range(1000), write_page_index=False)
    assert numbers_read(host, path, n_is("EqualTo", 500)) == list(range(1000))


def test_spark_takes_over_a_narrowed_row_group_from_its_start(host, tmp_path):
    columns = {"n": range(1000), "wide": pa.array([1000] * 1000, pa.int32())}
    pq.write_table(pa.table(columns), path := tmp_path / "f", **PAGED, use_dictionary=False)
    narrow = {"n": LONG, "wide": next(type for type in TYPES if type.kind == "byte")}
    result = run_scan(host, path, narrow, [n_is("EqualTo", 500)], page_indexes=True)
    assert not result.rows
    assert [start for _, start, _ in result.handed_back] == [4]


@pytest.mark.parametrize("type", [type for type in TYPES if type.kind not in FLOATING], ids=str)
def test_no_row_is_lost_or_mixed_with_another(host, tmp_path, type):
    random, rows, narrowed = Random(str(type)), 400, 0
    for is_descending in (False, True):
        pool = [v for _ in range(8) for v in random_column(random, type, 45, 0)]
        keys = [None] * 40 + sorted(pool, reverse=is_descending)
        columns = {"key": type} | {f"c{at}": random.choice(TYPES) for at in range(3)}
        others = [random_column(random, each, rows, 0.2) for each in list(columns.values())[1:]]
        path = write(
            tmp_path / "f",
            columns,
            [keys, *others],
            **PAGED | {"data_page_size": 1},
            compression=random.choice(["snappy", "zstd", "none"]),
            data_page_version=random.choice(["1.0", "2.0"]),
            dictionary_pagesize_limit=random.choice([64, 1 << 20]),
        )
        column = attributes(columns)[0].reference()
        for value in random.sample(pool, 4):
            for name, holds in COMPARISONS.items():
                condition = call(name, column, literal(type, value))
                result = run_scan(host, path, columns, [condition], page_indexes=True)
                narrowed += 0 < len(result.rows) < rows
                found, expected = (
                    [row for row in each if row[0] is not None and holds(row[0], value)]
                    for each in (result.rows, zip(keys, *others, strict=True))
                )
                assert exact(found) == exact(expected)
    assert narrowed or type.kind in ("boolean", "timestamp_ntz")


def test_damaged_indexes_raise_nothing(device, tmp_path):
    path, random = numbered(tmp_path / "f", range(1000)), Random(1)
    data, metadata = path.read_bytes(), pq.read_metadata(path)
    last = metadata.row_group(0).column(1)
    first, end = (
        last.data_page_offset + last.total_compressed_size,
        len(data) - 8 - metadata.serialized_size,
    )
    sizes = set()
    for _ in range(150 if device.name == "host" else 15):
        path.write_bytes(mutated(random, data, random.randrange(first, end), end))
        result = run_scan(device, path, COLUMNS, [n_is("EqualTo", 500)], page_indexes=True)
        sizes.add(len(result.rows))
    assert {40, 1000} <= sizes


def test_a_small_row_group_is_read_whole(host, tmp_path, monkeypatch):
    monkeypatch.undo()
    path = numbered(tmp_path / "f", range(50_000), data_page_size=10_000, compression="none")
    assert len(numbers_read(host, path, n_is("EqualTo", 7))) < 5_000
    assert len(numbers_read(host, [split_of(path, remote=True)], n_is("EqualTo", 7))) == 50_000


def replace_once(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new, 1))


def test_a_wrong_first_row_cannot_shift_a_column(host, tmp_path):
    path = numbered(tmp_path / "f", range(1010))
    # In Thrift, the first row of a page of `n`: 800, and then 810. The last page has 10 rows.
    replace_once(path, b"\x16\xc0\x0c\x00", b"\x16\xd4\x0c\x00")
    result = run_scan(host, path, COLUMNS, [n_is("GreaterThan", 820)], page_indexes=True)
    assert (result.rows, len(result.handed_back)) == ([], 1)


def test_a_page_is_null_only_if_it_counts_nulls(host, tmp_path):
    path = numbered(tmp_path / "f", range(1000))
    # In Thrift, a list of 25 booleans, of which the second becomes true.
    start = path.read_bytes().index(b"\x19\xf1\x19")
    null_pages = path.read_bytes()[start : start + 5]
    replace_once(path, null_pages, null_pages[:4] + b"\x01")
    assert numbers_read(host, path, n_is("EqualTo", 50)) == list(range(1000))


def test_no_page_is_skipped_unless_every_column_has_an_offset_index(host, tmp_path):
    path = numbered(tmp_path / "f", range(1000))
    # In Thrift, a chunk ends with the start and size of each index. Those of `text` become
    # fields that no reader knows.
    places = re.findall(rb"\x00((?:[\x15\x16][\x80-\xff]*[\x00-\x7f]){4})\x00", path.read_bytes())
    replace_once(path, places[-1], b"\xf6" + places[-1][1:])
    for conditions in ([n_is("EqualTo", 50)], [n_is("GreaterThan", 500), n_is("LessThan", 100)]):
        assert numbers_read(host, path, *conditions) == list(range(1000))
