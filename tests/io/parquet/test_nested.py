"""Nested columns decode to what was written, in memory that follows the task's room."""

from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_gpu.device import open_device
from spark_gpu.io.scan import scan
from spark_gpu.plan.types import LONG, STRING, DataType, array_of
from spark_gpu.runtime.task import Task
from tests.support.nested import encode
from tests.support.nested_parquet import random_nested_file
from tests.support.parquet import Scanned, run_scan, scan_of, split_of
from tests.support.sanitizers import sanitized_device
from tests.support.tables import exact

ROOM = 4 << 20
STRUCT = DataType("struct", parts=(STRING,), names=("text",))
MAP = DataType("map", parts=(STRING, STRING))


@pytest.fixture(scope="module")
def host():
    return open_device("host")


def test_random_files(device, tmp_path, monkeypatch):
    for seed in range(120 if device.name == "host" else 5):
        random, path = Random(f"{device.name} {seed}"), tmp_path / str(seed)
        columns, rows = random_nested_file(random, path, random.choice([1, 10, 150]))
        monkeypatch.setattr(Task, "working_bytes", random.choice([10_000, 1 << 26]))
        result = run_scan(device, path, columns)
        assert (exact(result.rows), result.handed_back) == (exact(rows), []), seed


def test_lanes_of_many_blocks_do_not_race(tmp_path):
    columns = {"a": array_of(STRING)}
    lists = [[b"%d" % at] * (at % 4) if at % 7 else None for at in range(4000)]
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    pq.write_table(pa.table({"a": lists}), tmp_path / "f", data_page_size=2000, **options)
    result = run_scan(sanitized_device("thread"), tmp_path / "f", columns)
    assert result.rows == [(encode(columns["a"], each),) for each in lists]


def test_fields_are_pruned_reordered_and_added(device, tmp_path):
    stored = [[{"a": 1, "b": "x", "c": 2}, None], None, [], [{"a": None, "b": "y", "c": 3}]]
    pq.write_table(pa.table({"items": stored}), tmp_path / "f")
    type = array_of(DataType("struct", parts=(LONG, STRING, LONG), names=("C", "new", "a")))
    expected = [[[2, None, 1], None], None, [], [[3, None, None]]]
    result = run_scan(device, tmp_path / "f", {"items": type})
    assert result.rows == [(encode(type, each),) for each in expected]


def test_strings_that_outgrow_the_room_by_their_prefixes_go_to_spark(host, tmp_path, monkeypatch):
    pq.write_table(pa.table({"c": repeated("x" * 300, 50_000)}), tmp_path / "f", **PREFIXES)
    monkeypatch.setattr(Task, "working_bytes", ROOM)
    assert run_scan(host, tmp_path / "f", {"c": STRING}).handed_back


@pytest.mark.parametrize("room", [10_000, ROOM])
def test_a_field_with_more_values_than_rows_goes_to_spark(host, tmp_path, monkeypatch, room):
    table = pa.table({"c": [{"text": str(at)} for at in range(5000)]})
    pq.write_table(table, path := tmp_path / "f", data_page_size=500, use_dictionary=False)
    # The row group's count is the footer's last 5,000, as a zigzag varint.
    path.write_bytes(b"\xc0\x3e".join(path.read_bytes().rsplit(b"\x90\x4e", 1)))
    assert pq.read_metadata(path).row_group(0).num_rows == 4000
    monkeypatch.setattr(Task, "working_bytes", room)
    result = run_scan(host, path, {"c": STRUCT})
    assert result.handed_back and not result.rows


def repeated(value, rows, type=None):
    return pa.array([value], type).take(pa.array([0] * rows))


def after_nulls(array, nulls):
    return pa.concat_arrays([pa.nulls(nulls, array.type), array])


def one_long_entry():
    short = pa.array([{"text": str(at)} for at in range(2000)])
    return pa.concat_arrays([short, repeated({"text": "x" * 100_000}, 600)])


PREFIXES = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
# Each is 60 MB as Arrow's arrays, and a small file.
EXPANDING = {
    "struct": (STRUCT, lambda: repeated({"text": "x" * 600}, 100_000), {}),
    "late values": (STRUCT, lambda: after_nulls(repeated({"text": "x" * 20_000}, 3000), 9000), {}),
    "one long entry": (STRUCT, one_long_entry, {}),
    "long lists": (array_of(LONG), lambda: repeated([7] * 2500, 3000), {"use_dictionary": False}),
    "map": (MAP, lambda: repeated([("k" * 3000, "v")], 20_000, pa.map_("string", "string")), {}),
}


@pytest.mark.parametrize("files", [1, 3])
@pytest.mark.parametrize("shape", EXPANDING)
def test_the_peak_follows_the_room(host, tmp_path, monkeypatch, shape, files):
    type, values, options = EXPANDING[shape]
    pq.write_table(pa.table({"c": values()}), tmp_path / "f", **options)
    monkeypatch.setattr(Task, "working_bytes", ROOM)
    monkeypatch.setattr(host, "batch_bytes", ROOM // 4)
    inputs = Scanned([split_of(tmp_path / "f")] * files)
    task = Task(host, inputs)
    rows = sum(batch.rows for batch in scan(scan_of({"c": type}), task))
    assert (rows, inputs.handed_back) == (files * pq.read_metadata(tmp_path / "f").num_rows, [])
    assert 0 < task.memory.budget.device.peak < 4 * ROOM


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("ignore_corrupt_files", [False, True])
def test_rows_line_up_across_pieces(host, tmp_path, monkeypatch, remote, ignore_corrupt_files):
    rows = range(900)
    table = {
        "id": rows,
        "c": [{"text": str(at % 5) * 2000} if at % 7 else None for at in rows],
        "list": [[at] * (at % 3) for at in rows],
    }
    pq.write_table(pa.table(table), tmp_path / "f", row_group_size=300)
    splits = [split_of(tmp_path / "f", partition=[at], remote=remote) for at in range(2)]
    columns = {"id": LONG, "c": STRUCT, "list": array_of(LONG), "p": LONG}
    expected = run_scan(host, splits, columns).rows
    assert [row[0] for row in expected] == [*rows, *rows]
    for room in (20_000, 1 << 20):
        monkeypatch.setattr(Task, "working_bytes", room)
        result = run_scan(host, splits, columns, ignore_corrupt_files=ignore_corrupt_files)
        assert (result.rows, result.handed_back) == (expected, [])
