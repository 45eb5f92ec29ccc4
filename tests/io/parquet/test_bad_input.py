"""A damaged file goes back to Spark or decodes within its bounds, and never crashes the worker.

test_mutated_pages.py damages many more pages, a batch at a time.
"""

from random import Random

import pyarrow.parquet as pq
import pytest

from spark_gpu.device import open_device
from spark_gpu.io.parquet import splits
from spark_gpu.plan.types import LONG, STRING
from spark_gpu.runtime.task import Task
from tests.support.parquet import (
    mutated,
    random_column,
    random_file,
    run_scan,
    split_of,
    write,
    write_checksums,
)
from tests.support.sanitizers import sanitized_device
from tests.support.tables import exact

MUTATIONS = 200


def scan_mutations(device, tmp_path, count, choose_range):
    """The share of the damaged files that went back to Spark."""
    random, handed_back = Random(device.name), 0
    for number in range(count):
        if number % 20 == 0:
            source = tmp_path / "source"
            columns, _ = random_file(
                random, source, 150, ("snappy", "snappy", "none", "none", "zstd")
            )
            metadata, data = pq.read_metadata(source), source.read_bytes()
        names, start, end = choose_range(random, metadata, len(data))
        path = tmp_path / f"{number}.parquet"
        path.write_bytes(mutated(random, data, start, end))
        # Copying the rows to the host follows every index and view that was made.
        result = run_scan(device, path, {name: columns[name] for name in names})
        handed_back += len(result.handed_back)
        path.unlink()
    return handed_back / count


def a_chunk(random, metadata, size):
    group = metadata.row_group(random.randrange(metadata.num_row_groups))
    chunk = group.column(random.randrange(group.num_columns))
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    return [chunk.path_in_schema], start, start + chunk.total_compressed_size


def the_footer(random, metadata, size):
    start = size - 8 - metadata.serialized_size
    return metadata.schema.names, random.randrange(start, size - 8), size


def test_damaged_pages_in_ranges_under_address_sanitizer(tmp_path, monkeypatch):
    monkeypatch.setattr(Task, "working_bytes", 1500)
    device = sanitized_device("address")
    assert 0.2 < scan_mutations(device, tmp_path, MUTATIONS // 2, a_chunk) < 1


def test_damaged_pages_on_host(tmp_path):
    assert 0.2 < scan_mutations(open_device("host"), tmp_path, 5 * MUTATIONS, a_chunk) < 1


def test_damaged_footers(tmp_path):
    assert (
        0.2 < scan_mutations(sanitized_device("address"), tmp_path, MUTATIONS // 4, the_footer) < 1
    )
    assert 0.2 < scan_mutations(open_device("host"), tmp_path, 5 * MUTATIONS, the_footer) < 1


def test_damage_to_delta_encodings(tmp_path):
    random, columns, host = Random(0), {"a": LONG, "b": STRING, "c": STRING}, open_device("host")
    encodings = {
        "a": "DELTA_BINARY_PACKED",
        "b": "DELTA_BYTE_ARRAY",
        "c": "DELTA_LENGTH_BYTE_ARRAY",
    }
    values = [random_column(random, type, 50, 0.1) for type in columns.values()]
    options = {"compression": "none", "use_dictionary": False, "column_encoding": encodings}
    source = write(tmp_path / "source", columns, values, **options)
    metadata, data, handed_back = pq.read_metadata(source), source.read_bytes(), 0
    for number in range(MUTATIONS):
        names, start, end = random.choice([a_chunk, the_footer])(random, metadata, len(data))
        path = tmp_path / str(number)
        path.write_bytes(mutated(random, data, start, end))
        handed_back += len(
            run_scan(host, path, {name: columns[name] for name in names}).handed_back
        )
        path.unlink()
    assert 0 < handed_back < MUTATIONS


def test_lanes_do_not_race(tmp_path):
    for seed in range(4):
        columns, rows = random_file(Random(seed), tmp_path / str(seed), 200, ("snappy",))
        result = run_scan(sanitized_device("thread"), tmp_path / str(seed), columns)
        assert exact(result.rows) == exact(rows)


@pytest.mark.parametrize("damage", ["missing", "empty", "truncated", "grown"])
def test_an_unreadable_file_goes_back_whole(device, tmp_path, damage):
    path = write(tmp_path / "f", {"a": LONG}, [[1, 2]])
    data, listed = path.read_bytes(), split_of(path)
    path.unlink()
    if damage != "missing":
        path.write_bytes({"empty": b"", "truncated": data[:-5], "grown": data + data}[damage])
    split = listed if damage in ("missing", "grown") else split_of(path)
    good = write(tmp_path / "g", {"a": LONG}, [[3]])
    result = run_scan(device, [split, split_of(good)], {"a": LONG})
    assert result.handed_back == [(0, 0, split["length"])]
    assert result.rows == [(3,)]


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BINARY_PACKED"])
def test_a_file_that_differs_from_its_checksums_goes_back(device, tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(splits, "TAIL_BYTES", 1000)
    random, columns = Random(0), {"a": LONG, "b": LONG}
    values = [[random.getrandbits(60) for _ in range(300)] for _ in columns]
    options = {"compression": "none", "use_dictionary": False, "column_encoding": encoding}
    path = write(tmp_path / "f", columns, values, **options)
    data = bytearray(path.read_bytes())
    write_checksums(path)
    assert run_scan(device, path, columns).rows == list(zip(*values, strict=True))
    data[1000] ^= 1
    path.write_bytes(data)
    assert run_scan(device, path, {"a": LONG}).handed_back
    assert run_scan(device, path, {"b": LONG}).rows == list(zip(values[1]))
    path.write_bytes(data.replace(b"parquet-cpp", b"Parquet-cpp"))
    assert run_scan(device, path, {}).handed_back


@pytest.mark.parametrize("codec", ["none", "snappy", "zstd", "gzip", "lz4"])
def test_an_absurd_page_size_is_refused_before_allocating(device, tmp_path, monkeypatch, codec):
    values = [Random(0).randbytes(1 << 20)]
    options = {"compression": codec, "use_dictionary": False, "write_statistics": False}
    path = write(tmp_path / "f", {"a": STRING}, [values], data_page_version="1.0", **options)
    data = bytearray(path.read_bytes())
    # The first header starts with its type, then its expanded size in a varint of four bytes.
    assert data[4:7] == b"\x15\x00\x15" and data[9] >= 0x80 > data[10]
    data[10] = 0x7F
    path.write_bytes(data)
    sizes, allocate = [], device.allocate
    monkeypatch.setattr(device, "allocate", lambda size: sizes.append(size) or allocate(size))
    assert run_scan(device, path, {"a": STRING}).handed_back
    assert max(sizes) < len(data)
