"""Row indexes and Delta Lake's flags for deleted rows, however the rows come to be in a batch."""

import base64
import zlib
from dataclasses import replace
from random import Random

import pyarrow as pa
import pytest

from spark_gpu.io.parquet import page_index, splits
from spark_gpu.io.scan import scan
from spark_gpu.plan.types import LONG, DataType
from spark_gpu.runtime.task import Task
from tests.support.parquet import Scanned, attributes, scan_of, split_of, write
from tests.support.plans import predicate
from tests.support.tables import device_rows, literal

COLUMNS = {"index": LONG, "n": LONG, "gone": DataType("byte")}
KINDS = ["row_index", None, "is_deleted"]
PAGED = {"write_page_index": True, "data_page_size": 300, "write_batch_size": 10}


def numbered(path, rows, marked=None, inverted=False, **options):
    """A split in which `n` is the row's index."""
    split = split_of(write(path, {"n": LONG}, [list(range(rows))], **options))
    if marked is None:
        return split
    bits = sum(1 << row for row in marked)
    stored = zlib.compress(bits.to_bytes(-(-bits.bit_length() // 8), "little"))
    return split | {"deleted": {"bits": base64.b64encode(stored).decode(), "inverted": inverted}}


def rows_of(device, inputs, filters=(), **options):
    op = scan_of(COLUMNS, filters=filters, **options)
    columns = [c | {"generated": k} for c, k in zip(op.options["columns"], KINDS, strict=True)]
    op = replace(op, options={**op.options, "columns": columns})
    return device_rows(device, list(COLUMNS.values()), *scan(op, Task(device, inputs)))


@pytest.mark.parametrize("room", [1 << 24, 2000], ids=["together", "in ranges"])
def test_random_files_and_vectors(device, tmp_path, monkeypatch, room):
    monkeypatch.setattr(splits, "TAIL_BYTES", 1000)
    monkeypatch.setattr(Task, "working_bytes", room)
    random, files, expected = Random(room), [], []
    for number, kind in enumerate([None, False, True, False, None, True]):
        rows = random.randrange(1, 300)
        marked = None if kind is None else random.sample(range(rows), random.randrange(rows))
        size = random.choice([7, 61, 300])
        files.append(
            numbered(tmp_path / str(number), rows, marked, kind, row_group_size=size, **PAGED)
        )
        expected += [(n, n, int(kind is not None and (n in marked) != kind)) for n in range(rows)]
    assert rows_of(device, Scanned(files)) == expected


def test_skipped_row_groups_and_pages(device, tmp_path, monkeypatch):
    monkeypatch.setattr(page_index, "_WORTH_NARROWING", 0)
    options = {"row_group_size": 501, "use_dictionary": False, **PAGED}
    split = numbered(tmp_path / "f", 1000, [3, 701, 703], **options)
    wanted = predicate("EqualTo", attributes(COLUMNS)[1], literal(LONG, 702))
    rows = rows_of(device, Scanned([split]), [wanted], page_indexes=True)
    assert rows == [(n, n, int(n in (701, 703))) for n in range(701, 741)]


def test_spark_reads_a_file_whose_vector_did_not_load(device, tmp_path):
    split = numbered(tmp_path / "f", 9) | {"refused": "its deletion vector was not loaded"}
    by_spark = pa.record_batch([[4], [4], pa.array([1], pa.int8())], names=list(COLUMNS))
    inputs = Scanned([split], [by_spark])
    assert rows_of(device, inputs) == [(4, 4, 1)]
    assert inputs.handed_back == [(0, 0, split["size"])]
