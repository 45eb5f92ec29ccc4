"""A stripe that does not fit in the task's memory is decoded in ranges of rows, or by Spark."""

import tracemalloc
from random import Random

import pyarrow as pa

from spark_gpu.plan.types import BINARY, LONG, STRING, DataType, array_of
from tests.support.nested import encode
from tests.support.orc import TYPES, random_file, run_scan, write, write_table
from tests.support.tables import exact

MEMORY = 4 << 20


def test_ranges_of_every_type(host, tmp_path):
    columns = {f"c{at}": type for at, type in enumerate(TYPES)}
    for seed in range(3):
        path = tmp_path / str(seed)
        _, rows = random_file(Random(seed), path, 5000, columns, stripe_rows=None)
        result = run_scan(host, path, columns, memory=MEMORY)
        assert not result.handed_back
        assert exact(result.rows) == exact(rows)
        assert result.peak_bytes < MEMORY


def test_rows_that_are_larger_than_they_seem(host, tmp_path):
    rows, type = [[str(at % 7) * 40] * (at % 20) for at in range(4000)], array_of(STRING)
    path = write_table(tmp_path / "file", pa.table({"a": rows}), dictionary_key_size_threshold=1)
    result = run_scan(host, path, {"a": type}, memory=MEMORY)
    assert result.rows == [(encode(type, [each.encode() for each in row]),) for row in rows]
    assert result.peak_bytes < MEMORY


def test_no_row_is_given_before_the_last_range_is_known_to_be_sound(host, tmp_path):
    columns = {"day": DataType("date")}
    path = write(tmp_path / "file", columns, [[0] * 200_000 + [-200_000]])
    result = run_scan(host, path, columns, memory=MEMORY)
    assert (result.rows, result.handed_back) == ([], [(0, 3, 1)])


def test_the_host_expands_little_at_a_time(host, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.support.orc.device_rows", lambda *_: [])
    table = pa.table({"a": [f"{at:01000}" for at in range(30_000)]})
    for codec in ["zstd", "zlib"]:
        path = write_table(tmp_path / codec, table, compression=codec)
        tracemalloc.start()
        rows = sum(run_scan(host, path, {"a": STRING}).batches)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert rows == 30_000 and peak < 12 << 20


def test_streams_that_expand_beyond_the_memory_go_to_spark(host, tmp_path):
    for codec in ["zstd", "zlib", "snappy", "uncompressed"]:
        path = write(
            tmp_path / codec, {"a": BINARY, "b": LONG}, [[bytes(MEMORY)], [1]], compression=codec
        )
        result = run_scan(host, path, {"a": BINARY}, memory=MEMORY)
        assert result.handed_back and result.peak_bytes < MEMORY // 2
        assert run_scan(host, path, {"b": LONG}, memory=MEMORY).rows == [(1,)]
