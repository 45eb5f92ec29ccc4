"""Damaged pages under AddressSanitizer, many to a launch. SPARK_GPU_MUTATIONS says how many.

Each page is damaged within its own copy of its chunk, which has its own allocations.
"""

import os
from collections import Counter
from itertools import compress
from random import Random

import numpy as np
import pyarrow.parquet as pq
import pytest

from spark_gpu.columnar.batch import Batch
from spark_gpu.columnar.gather import compact
from spark_gpu.device import open_device
from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.extents import Extents
from spark_gpu.io.parquet.column_mapping import ColumnMapping
from spark_gpu.io.parquet.decoder import decode
from spark_gpu.io.parquet.footer_parser import (
    TRAILER_BYTES,
    StoredFooter,
    footer_size,
    parse_footers,
)
from spark_gpu.io.parquet.page_table import FAULTS, StoredColumns
from spark_gpu.plan.environment import JvmFacts
from tests.support.nested_parquet import random_nested_file
from tests.support.parquet import TYPES, mutated, random_column, random_encodings, scan_of, write
from tests.support.sanitizers import sanitized_device

MUTATIONS = int(os.environ.get("SPARK_GPU_MUTATIONS", 1000))
AT_ONCE = 100


def flat_file(random, path, rows):
    columns = {f"c{at}": type for at, type in enumerate(random.sample(TYPES, 10))}
    values = [random_column(random, t, rows, random.choice([0, 0.2])) for t in columns.values()]
    integers = random.random() < 0.5
    write(
        path,
        columns,
        values,
        compression={name: random.choice(["snappy", "none"]) for name in columns},
        **random_encodings(random, columns, integers),
        data_page_version=random.choice(["1.0", "2.0"]),
        store_decimal_as_integer=integers,
        write_statistics=random.random() < 0.3,
    )
    return columns


def nested_file(random, path, rows):
    layout = {"row_group_size": rows, "data_page_size": 1 << 20, "write_batch_size": 1 << 20}
    return random_nested_file(random, path, rows, compression="none", **layout)[0]


def chunks_in(host, path, columns):
    """Leaves of one data page, each with where that page starts, after any dictionary."""
    data, described = path.read_bytes(), pq.read_metadata(path).row_group(0)
    stored = data[-TRAILER_BYTES - footer_size(data, len(data)) : -TRAILER_BYTES]
    [footer] = parse_footers(host, [StoredFooter(stored, len(data))])
    [group] = footer.row_groups_in(0, len(data))
    mapping = ColumnMapping(scan_of(columns), footer, JvmFacts.assumed())
    [chunks] = footer.chunks([group], mapping.positions)
    # So that a page which claims more than the footer does still reaches the kernels.
    chunks["expanded_size"] = 1 << 30
    for at, (conversion, chunk) in enumerate(zip(mapping.leaves, chunks, strict=True)):
        data_page = described.column(at).data_page_offset - int(chunk["start"])
        yield conversion, chunk, data[chunk["start"] :][: chunk["size"]], data_page


def with_a_damaged_page(random, conversion, chunk, data, data_page):
    page = (0, data_page) if data_page and random.random() < 0.3 else (data_page, len(data))
    return conversion, chunk, mutated(random, data, *page)


class SiftedColumns(StoredColumns):
    def check(self, reports):
        faults = [report.fault for report in reports]
        if any(faults):
            raise LeaveToSpark(faults)


def decode_apart(device, columns, monkeypatch):
    """Each chunk's offset leads from the first chunk's allocation to its own."""
    conversions, chunks, data = zip(*columns, strict=True)
    buffers, table = list(map(device.upload, data)), np.array([chunks])
    table["start"] = [buffer.address - buffers[0].address for buffer in buffers]
    stored = SiftedColumns([""] * len(columns), conversions, table, Extents.joining(device, []))
    with monkeypatch.context() as patch:
        patch.setattr(device, "lend", lambda _: buffers[0])
        return decode(device, stored, 2 << 20)


@pytest.mark.parametrize("write_file", [flat_file, nested_file])
def test_mutated_pages(tmp_path, monkeypatch, write_file):
    host, random, outcomes = open_device("host"), Random(0), Counter()
    for number in range(MUTATIONS // AT_ONCE):
        device, rows = sanitized_device("address"), random.choice([9, 40, 150])
        path = tmp_path / str(number % 2)
        chunks = list(chunks_in(host, path, write_file(random, path, rows)))
        columns = [with_a_damaged_page(random, *random.choice(chunks)) for _ in range(AT_ONCE)]
        while columns:
            try:
                decoded = decode_apart(device, columns, monkeypatch)
            except LeaveToSpark as refusal:
                [faults] = refusal.args
                outcomes.update(FAULTS[fault] for fault in faults if fault)
                columns = list(compress(columns, [not fault for fault in faults]))
            else:
                # Copying the rows follows every index and view that was made.
                for size in {leaf.entries for leaf in decoded}:
                    alike = tuple(leaf.column for leaf in decoded if leaf.entries == size)
                    compact(device, Batch(size, alike))
                outcomes["decoded"] += len(columns)
                break
    print(outcomes)
    assert outcomes.total() == MUTATIONS
    assert set(outcomes) >= {"decoded", "malformed levels", "malformed values"}
    if write_file is flat_file:
        assert set(outcomes) >= {*FAULTS.values()}, "some kind of damage was never met"
