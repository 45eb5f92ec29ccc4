"""The bytes of written files. integration/io/test_writing.py has Spark read them."""

import os
import struct
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from spark_gpu.capture.migration import migrated
from spark_gpu.device import open_device
from spark_gpu.io.parquet.write import thrift
from spark_gpu.memory import Allowance, Budget
from spark_gpu.plan.parse import parse_fragment
from tests.support.sanitizers import run_sanitized
from tests.support.tasks import make_task
from tests.support.writing import random_table, written

NAN, INFINITY = float("nan"), float("inf")
DAY = 86_400_000_000
SEEDS = range(*map(int, os.environ.get("SPARK_GPU_WRITE_SEEDS", "0:1").split(":")))


@pytest.fixture(scope="module")
def host():
    """For what no lane decides, or needs more rows than simt has time for."""
    return open_device("host")


def column(values, type=None):
    return pa.table({"x": pa.array(values, type)})


def read(data):
    options = {"coerce_int96_timestamp_unit": "us", "page_checksum_verification": True}
    return pq.ParquetFile(pa.BufferReader(data), **options).read(use_threads=False)


def chunks(data):
    footer = pq.read_metadata(pa.BufferReader(data))
    return [footer.row_group(at).column(0) for at in range(footer.num_row_groups)]


def footer_of(data):
    return data[-8 - int.from_bytes(data[-8:-4], "little") : -8]


def page_index(data):
    """The first chunk's pages as (first row, nulls, low, high), or None without a column index."""
    [group] = thrift.items(thrift.decode(footer_of(data))[4])
    chunk = thrift.items(group[1])[0]
    if 6 not in chunk:
        return None
    offsets, columns = (thrift.decode(data[chunk[id].content :]) for id in (4, 6))
    first_rows = [location[3].content for location in thrift.items(offsets[1])]
    return list(zip(first_rows, *(thrift.items(columns[id]) for id in (5, 2, 3)), strict=True))


def check_random_table(device, seed=0, rows=600):
    random = np.random.default_rng(seed)
    table = random_table(random, rows)
    options = {
        "int96": seed % 2 == 0,
        "page_bytes": int(random.choice([4000, 1 << 20])),
        "row_group_bytes": int(random.choice([400_000, 1 << 27])),
        "batch_rows": int(random.choice([97, rows])),
    }
    assert read(written(device, table, codec="SNAPPY", **options)).equals(table)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_tables_read_back_equal(device, seed):
    check_random_table(device, seed)


@pytest.mark.skipif("SPARK_GPU_WRITE_SEEDS" not in os.environ, reason="a long run")
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_under_a_sanitizer(sanitizer):
    run_sanitized(sanitizer, check_random_table)


@pytest.mark.parametrize("codec", ["UNCOMPRESSED", "GZIP", "ZSTD", "LZ4_RAW"])
def test_other_codecs(host, codec):
    table = random_table(np.random.default_rng(1), 300)
    data = written(host, table, codec=codec)
    assert read(data).equals(table)
    assert chunks(data)[0].compression == codec.removesuffix("_RAW")


def test_nested_rows_too_large_for_shared_memory(device):
    table = column([[f"{at}" * 900, None, ""] if at % 5 else None for at in range(70)])
    assert read(written(device, table)).equals(table)


def test_runs_are_encoded_alike_by_one_lane_and_by_many(device, host):
    random = np.random.default_rng(2)
    lengths = random.choice([1, 1, 2, 7, 8, 9, 10, 14, 15, 16, 17, 70], 400)
    values = np.repeat(random.integers(0, 300, len(lengths)), lengths)
    table = pa.table({"x": pa.array(values, mask=values % 5 == 0)})
    data = written(device, table)
    assert read(data).equals(table)
    assert data == written(host, table)
    assert chunks(data)[0].total_compressed_size < 8 * 300 + len(values) // 2


def test_snappy_is_as_tight_as_the_library(device):
    random = np.random.default_rng(3)
    words = [random.bytes(size) for size in random.integers(1, 20, 200)]
    samples = [
        b"".join(words[at] for at in random.integers(0, 200, 1500)),
        np.arange(2000).tobytes(),
        random.bytes(3000) + b"abc" * 300 + random.bytes(70),
        bytes(66_000) + b"the end",
    ]
    for sample in samples:
        data = written(device, column([sample]), codec="SNAPPY", dictionary=False)
        assert read(data)["x"].to_pylist() == [sample]
        levels_and_length = struct.pack("<iBBi", 2, 3, 1, len(sample))
        tight = len(pa.compress(levels_and_length + sample, "snappy"))
        assert chunks(data)[0].total_compressed_size <= 1.05 * tight + 50


@pytest.mark.parametrize(
    ("values", "has_dictionary", "has_plain_pages"),
    [
        (np.arange(90_000) % 1000, True, False),
        (np.arange(90_000), False, True),
        (np.arange(300_000) // 2, True, True),
        (np.arange(9), False, True),
    ],
)
def test_a_dictionary_is_kept_while_it_pays(host, values, has_dictionary, has_plain_pages):
    data = written(host, column(values), batch_rows=25_000)
    [chunk] = chunks(data)
    assert chunk.has_dictionary_page == has_dictionary
    assert ("PLAIN" in chunk.encodings) == has_plain_pages
    assert read(data).equals(column(values))


def test_a_short_first_batch_does_not_decide_against_a_dictionary(host):
    table = pa.concat_tables([column(np.arange(50)), column(np.arange(70_000) % 999)])
    assert "PLAIN" not in chunks(written(host, table))[0].encodings


@pytest.mark.parametrize("dictionary", [False, True])
def test_int96_counts_nanoseconds_from_midnight(device, dictionary):
    micros = [1, -1, None, -DAY, -DAY - 1] * 4
    data = written(device, column(micros, pa.timestamp("us")), int96=True, dictionary=dictionary)
    last = (DAY - 1) * 1000
    expected = [(1000, 2_440_588), (last, 2_440_587), (0, 2_440_587), (last, 2_440_586)]
    assert b"".join(struct.pack("<qi", *pair) for pair in expected) in data
    [chunk] = chunks(data)
    assert (chunk.physical_type, chunk.has_dictionary_page) == ("INT96", dictionary)
    assert not chunk.has_column_index


def leaves(array):
    if pa.types.is_struct(array.type):
        return [leaf for part in array.flatten() for leaf in leaves(part)]
    if pa.types.is_map(array.type):
        array = array.view(pa.list_(array.type.field(0)))
    return leaves(array.flatten()) if pa.types.is_list(array.type) else [array]


def test_statistics_are_those_that_pyarrow_writes(host):
    table = random_table(np.random.default_rng(4), 61_000)
    file, sink = written(host, table), pa.BufferOutputStream()
    # Reading empties the lists under null structs, which pyarrow 18 cannot write otherwise.
    pq.write_table(pq.read_table(pa.BufferReader(file)), sink, store_decimal_as_integer=True)
    ours, theirs = (
        pq.read_metadata(pa.BufferReader(data)).row_group(0) for data in (file, sink.getvalue())
    )
    # pyarrow 18 miscounts the values of some nested columns, so the counts come from the table.
    values = [leaf for each in table.columns for leaf in leaves(each.combine_chunks())]
    assert len(values) == theirs.num_columns
    for at, leaf in enumerate(values):
        got, wanted = ours.column(at).statistics, theirs.column(at).statistics
        assert (got.min_raw, got.max_raw) == (wanted.min_raw, wanted.max_raw)
        assert got.num_values == len(leaf) - leaf.null_count


@pytest.mark.parametrize("type", [pa.float32(), pa.float64()])
@pytest.mark.parametrize(
    ("values", "bounds"),
    [
        ([3, None, -1.5, -1], (-1.5, 3.0)),
        ([0.0, None], (-0.0, 0.0)),
        ([-0.0, None], (-0.0, 0.0)),
        ([INFINITY, None, -INFINITY], (-INFINITY, INFINITY)),
        ([1, None, NAN], None),
        ([1, None, -NAN], None),
        ([None], None),
    ],
)
def test_the_statistics_of_floats(host, type, values, bounds):
    data = written(host, column(values, type))
    [chunk] = chunks(data)
    found = chunk.statistics
    assert found.null_count == 1
    assert repr((found.min, found.max) if found.has_min_max else None) == repr(bounds)
    assert chunk.has_column_index == all(value == value for value in values)
    assert repr(read(data)["x"].to_pylist()) == repr(column(values, type)["x"].to_pylist())


def test_the_dictionary_of_floats_is_not_offered_for_skipping(host):
    [chunk] = chunks(written(host, column([-0.0] * 99)))
    assert chunk.has_dictionary_page and "PLAIN" in chunk.encodings


def test_nan_takes_the_bounds_of_its_own_row_group_only(host):
    data = written(host, column([1, NAN, 3, 2]), row_group_bytes=16)
    found = [chunk.statistics for chunk in chunks(data)]
    assert [(each.min, each.max) for each in found] == [(None, None), (2, 3)]


def test_the_page_index_bounds_each_page(device):
    values = pa.array([None if at // 100 == 3 else f"{at * 7919 % 1000}" for at in range(900)])
    pages = page_index(written(device, column(values), page_bytes=300))
    assert len(pages) > 15 and any(low == high == b"" for *_, low, high in pages)
    for (start, nulls, low, high), (end, *_) in pairwise([*pages, [len(values)]]):
        own = values[start:end]
        assert nulls == own.null_count
        assert [low, high] == [(pick(own).as_py() or "").encode() for pick in (pc.min, pc.max)]


@pytest.mark.parametrize(
    ("value", "bounds"),
    [
        (b"a" * 64, (b"a" * 64, b"a" * 64)),
        (b"a" * 65, (b"a" * 64, b"a" * 63 + b"b")),
        ("日".encode() * 30, ("日".encode() * 21, ("日" * 20 + "旦").encode())),
        (b"a" + "ÿ".encode() * 40, (b"a" + "ÿ".encode() * 31, b"b")),
        (b"\xff" * 65, None),
    ],
)
def test_long_bounds_of_pages_are_cut(host, value, bounds):
    assert page_index(written(host, column([value]))) == (bounds and [(0, 0, *bounds)])


def test_a_chunk_with_very_long_bounds_has_none(host):
    assert chunks(written(host, column(["a", "z" * 4094])))[0].statistics.max == "z" * 4094
    assert not chunks(written(host, column(["a", "z" * 9000])))[0].statistics.has_min_max


def test_row_groups_keep_to_their_size_and_to_the_memory_limit(host):
    table = column(np.random.default_rng(5).integers(0, 2**62, 500_000))
    data = written(host, table, row_group_bytes=1_000_000)
    assert all(650_000 < each.total_compressed_size < 1_010_000 for each in chunks(data)[:-1])
    assert len(chunks(data)) > 3
    budget = Budget(2 << 20, 1 << 30)
    data = written(host, table, 5000, make_task(host, memory=Allowance(budget)), codec="SNAPPY")
    assert read(data).equals(table)
    assert budget.borrowed.peak == 0 < budget.device.peak


def test_a_wide_table_has_whole_pages(host):
    random, rows = np.random.default_rng(6), 40_000
    values = (pa.array(np.full(rows, at), mask=random.random(rows) > 0.1) for at in range(100))
    table = pa.table({f"c{at}": each for at, each in enumerate(values)})
    task = make_task(host, memory=Allowance(Budget(300 << 20, 1 << 30)))
    data = written(host, table, 2000, task)
    assert read(data).equals(table)
    assert len(page_index(data)) == 2


def test_the_capture_of_an_older_write_still_opens():
    files = {"columns": [], "footer": {}, "max_rows": 5, "codec": "SNAPPY", "int96": True}
    root = {"op": "Input", "output": [], "slot": 0, "format": "arrow"}
    fragment = parse_fragment(migrated({"root": root, "settings": {}, "files": files}))
    assert fragment.files.max_rows == 5


def test_thrift_gives_back_the_footer_that_it_read():
    columns = {f"c{at}": pa.array([-at, None], pa.int8()) for at in range(20)}
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns | {"at": pa.array([0, 1], pa.timestamp("us"))}), sink)
    footer = footer_of(sink.getvalue().to_pybytes())
    assert thrift.encode(thrift.decode(footer)) == footer
    far_apart = {1: thrift.Value(thrift.I64, -(2**63)), 40: thrift.Value(thrift.TRUE, None)}
    assert thrift.decode(thrift.encode(far_apart)) == far_apart
