"""Files of ORC's C++ writer give the values that were written."""

from random import Random

import pyarrow as pa
import pytest

from spark_gpu.io.orc import jobs
from spark_gpu.plan.types import INTEGER, LONG, STRING, DataType, array_of, map_of
from tests.support.nested import encode
from tests.support.orc import CODECS, TYPES, random_file, run_scan, write, write_table
from tests.support.parquet import split_of, write_checksums
from tests.support.tables import exact


@pytest.mark.parametrize("seed", range(4))
def test_every_type(device, tmp_path, seed):
    columns = {f"c{at}": type for at, type in enumerate(TYPES)}
    path, version = tmp_path / "file", "0.11" if seed == 3 else "0.12"
    _, rows = random_file(
        Random(seed), path, 700, columns, compression=CODECS[seed], file_version=version
    )
    write_checksums(path)
    result = run_scan(device, path, columns)
    assert not result.handed_back
    assert exact(result.rows) == exact(rows)


@pytest.mark.parametrize("codec", CODECS)
def test_streams_of_many_chunks_of_which_some_are_not_compressed(host, tmp_path, codec):
    random, columns = Random(1), {"bytes": DataType("binary")}
    values = [random.randbytes(50_000) if at % 8 < 4 else bytes(50_000) for at in range(100)]
    path = write(tmp_path / "file", columns, [values], compression=codec)
    assert run_scan(host, path, columns).rows == [(value,) for value in values]


def test_small_files_make_one_batch(device, tmp_path, monkeypatch):
    """Some have nulls and some have a dictionary, so each lacks streams that others have."""
    monkeypatch.setattr(jobs, "PIECE_VALUES", 17)
    columns, splits, rows = {"text": STRING, "number": INTEGER}, [], []
    for part in range(6):
        texts = [None if part % 3 == at % 5 == 0 else b"%d" % (at % 4 * part) for at in range(30)]
        numbers = [None if part == 2 else part * at for at in range(30)]
        options = {"dictionary_key_size_threshold": part % 2, "compression": "zstd"}
        path = write(tmp_path / str(part), columns, [texts, numbers], **options)
        splits.append(split_of(path, partition=[part], remote=part == 4))
        rows += [(*pair, 7, part) for pair in zip(texts, numbers, strict=True)]
    result = run_scan(device, splits, columns | {"new": LONG, "part": LONG}, defaults={"new": 7})
    assert (result.rows, result.batches) == (rows, [len(rows)])


def test_files_of_every_kind_in_one_task(host, tmp_path):
    random, splits, rows = Random(5), [], []
    columns = {f"c{at}": type for at, type in enumerate(TYPES)}
    for number in range(12):
        rows += random_file(random, tmp_path / str(number), random.randint(1, 900), columns)[1]
        splits.append(split_of(tmp_path / str(number)))
    result = run_scan(host, splits, columns)
    assert not result.handed_back
    assert exact(result.rows) == exact(rows)


@pytest.mark.parametrize("remote", [False, True])
def test_each_stripe_belongs_to_one_split(host, tmp_path, remote):
    random = Random(2)
    values = [random.getrandbits(63) for _ in range(40_000)]
    path = write(tmp_path / "file", {"a": LONG}, [values], stripe_rows=5000)
    starts = range(0, path.stat().st_size, 150_000)
    results = [
        run_scan(host, [split_of(path, at, 150_000, remote=remote)], {"a": LONG}) for at in starts
    ]
    assert [value for each in results for (value,) in each.rows] == values
    assert max(len(each.rows) for each in results) == 10_000
    assert len(run_scan(host, path, {}).rows) == len(values)


def test_nested_values(device, tmp_path):
    item = pa.struct({"Name": pa.string(), "skipped": pa.int8(), "sizes": pa.list_(pa.int64())})
    items = [[{"Name": "a", "sizes": [1, None]}, None], None, [], [{"Name": None, "sizes": None}]]
    tags = [[("k", 1), ("j", None)], [], None, [("", 3)]]
    table = pa.table(
        {
            "items": pa.array(items * 90, pa.list_(item)),
            "tags": pa.array(tags * 90, pa.map_(pa.string(), pa.int32())),
            "empty": pa.array([[]] * 360, pa.list_(pa.string())),
        }
    )
    parts = array_of(LONG), STRING, LONG
    wanted = DataType("struct", parts=parts, names=("sizes", "name", "absent"))
    columns = {
        "items": array_of(wanted),
        "tags": map_of(STRING, INTEGER),
        "empty": array_of(STRING),
    }
    rows = [
        ([[[1, None], b"a", None], None], [[b"k", b"j"], [1, None]], []),
        (None, [[], []], []),
        ([], None, []),
        ([[None, None, None]], [[b""], [3]], []),
    ]
    result = run_scan(device, write_table(tmp_path / "file", table, stripe_rows=101), columns)
    assert result.rows == [tuple(map(encode, columns.values(), row)) for row in rows] * 90


def test_the_readers_zone_keeps_the_time_on_the_clock(device, tmp_path):
    columns = {"at": DataType("timestamp")}
    path = write(tmp_path / "file", columns, [[1_700_000_000_000_001]])
    result = run_scan(device, path, columns, zone="GMT+05:30")
    assert result.rows == [(1_700_000_000_000_001 - 19_800_000_000,)]
