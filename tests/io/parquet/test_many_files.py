"""Small files are decoded together, and remote ones are fetched in few requests and ahead."""

from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_gpu.device import open_device
from spark_gpu.io import fetch
from spark_gpu.io.parquet import row_groups, splits
from spark_gpu.plan.types import INTEGER, LONG, STRING, DataType, array_of
from tests.support.parquet import random_file, run_scan, split_of, write, write_checksums
from tests.support.tables import arrow_batch, exact

COLUMNS = {"a": LONG}


@pytest.fixture(scope="module")
def host():
    return open_device("host")


@pytest.fixture(params=[False, True], ids=["local", "remote"])
def remote(request):
    return request.param


@pytest.fixture
def short_tails(monkeypatch):
    """Makes a file of a few kilobytes take the path of a large one."""
    monkeypatch.setattr(splits, "TAIL_BYTES", 100)
    monkeypatch.setattr(fetch, "_LARGEST_GAP", 10)


def test_small_files_are_decoded_at_once(device, tmp_path, monkeypatch, remote):
    decoded, decode = [], row_groups.decode
    monkeypatch.setattr(row_groups, "decode", lambda *a: decoded.append(1) or decode(*a))
    columns, listed, expected = {"a": LONG, "b": STRING}, [], []
    for at in range(12):
        values = [[at, None, -at][: 1 + at % 3], [None, b"x" * at, b""][: 1 + at % 3]]
        path = write(tmp_path / str(at), columns, values, use_dictionary=at % 2 == 0)
        write_checksums(path)
        listed.append(split_of(path, partition=[at or None], remote=remote))
        expected += [(*row, at or None) for row in zip(*values, strict=True)]
    result = run_scan(device, listed, columns | {"p": INTEGER})
    assert result.rows == expected
    assert len(decoded) == len(result.batches) == 1
    assert len(result.fetches) == remote
    assert result.metrics["inputBytes"] == sum(split["size"] for split in listed)
    assert result.metrics["inputRecords"] == len(expected)


def test_files_of_several_schemas_keep_their_order(host, tmp_path, remote):
    schemas = [{"a": LONG}, {"a": INTEGER}, {"b": LONG}, {"b": LONG, "a": LONG}]
    random, listed, expected = Random(0), [], []
    for at in range(150):
        columns = random.choice([schemas[0], *schemas])
        path = write(tmp_path / str(at), columns, [[at if n == "a" else -1] for n in columns])
        listed.append(split_of(path, remote=remote))
        expected.append((at if "a" in columns else None,))
    assert run_scan(host, listed, COLUMNS).rows == expected


@pytest.mark.parametrize("fault", ["missing", "footer", "value"])
def test_one_bad_file_among_many_goes_back_alone(host, tmp_path, remote, fault):
    values = [[999 if at == 2 and fault == "value" else at] for at in range(5)]
    paths = [write(tmp_path / str(at), {"a": INTEGER}, [own]) for at, own in enumerate(values)]
    listed = [split_of(path, partition=[at], remote=remote) for at, path in enumerate(paths)]
    if fault == "missing":
        paths[2].unlink()
    elif fault == "footer":
        paths[2].write_bytes(paths[2].read_bytes()[:-1] + b"E")
    byte = DataType("byte")
    from_spark = [arrow_batch([byte, LONG], [(-7, 0)])]
    result = run_scan(host, listed, {"a": byte, "p": LONG}, spark_rows=from_spark)
    assert result.rows == [(0, 0), (1, 1), (-7, 2), (3, 3), (4, 4)]
    assert [split for split, _, _ in result.handed_back] == [2]


def test_random_remote_files(host, tmp_path, short_tails):
    for seed in range(20):
        columns, rows = random_file(Random(seed), tmp_path / "f", 300)
        result = run_scan(host, [split_of(tmp_path / "f", remote=True)] * 2, columns)
        assert exact(result.rows) == exact(rows * 2)


def test_nested_and_delta_columns_are_fetched_too(host, tmp_path, short_tails):
    for name in "fg":
        table = pa.table({"a": [[1, 2], None, []], "b": [4, 5, 6]})
        options = {"use_dictionary": False, "column_encoding": {"b": "DELTA_BINARY_PACKED"}}
        pq.write_table(table, tmp_path / name, row_group_size=2, **options)
    listed = [split_of(tmp_path / name, remote=True) for name in "fg"]
    result = run_scan(host, listed, {"b": LONG, "a": array_of(LONG)})
    assert result.rows == run_scan(host, tmp_path / "f", {"b": LONG, "a": array_of(LONG)}).rows * 2
    assert [row[0] for row in result.rows] == [4, 5, 6] * 2
    assert not result.handed_back


def test_neighbouring_chunks_are_one_request_made_ahead(host, tmp_path, monkeypatch, short_tails):
    monkeypatch.setattr(host, "batch_rows", 10)
    columns = dict.fromkeys("abcd", LONG)
    options = {"row_group_size": 50, "use_dictionary": False}
    path = write(tmp_path / "f", columns, [list(range(150))] * 4, **options)
    result = run_scan(host, [split_of(path, remote=True)], dict.fromkeys("bad", LONG))
    assert result.rows == [(at, at, at) for at in range(150)]

    def requests(group):
        a, b, _, d = map(pq.read_metadata(path).row_group(group).column, range(4))
        both = a.total_compressed_size + b.total_compressed_size
        return [(0, a.data_page_offset, both), (0, d.data_page_offset, d.total_compressed_size)]

    first, second, third = map(requests, range(3))
    assert result.fetches[-3:] == [(first, second), (second, third), (third, [])]


def test_a_local_file_that_changes_between_reads_goes_back(
    host, tmp_path, monkeypatch, short_tails
):
    path, parse = write(tmp_path / "f", COLUMNS, [[1]]), splits.parse_footers

    def replace_file(*arguments):
        write(tmp_path / "g", COLUMNS, [[2]]).replace(path)
        return parse(*arguments)

    monkeypatch.setattr(splits, "parse_footers", replace_file)
    result = run_scan(host, path, COLUMNS)
    assert result.handed_back and not result.rows
