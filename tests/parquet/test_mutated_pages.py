"""Damaged pages under AddressSanitizer, many to a launch. SPARK_GPU_MUTATIONS says how many.

Each page is damaged within its own copy of its chunk, which has its own allocations.
"""

import os
from collections import Counter
from dataclasses import replace
from itertools import compress
from random import Random

import pyarrow.parquet as pq

from spark_gpu.device import open_device
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.columns import compact
from spark_gpu.engine.parquet import decoder
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.extents import Extent
from spark_gpu.engine.parquet.footer import TRAILER_BYTES, footer_size, parse_footers
from spark_gpu.engine.parquet.matching import Matching
from tests.support.parquet import TYPES, mutated, random_column, scan_of, write
from tests.support.sanitizers import sanitized_device

MUTATIONS = int(os.environ.get("SPARK_GPU_MUTATIONS", 1000))
AT_ONCE = 100


def random_chunks(random, host, path, rows):
    """Columns of one data page, each with where that page starts, after any dictionary."""
    columns = {f"c{at}": type for at, type in enumerate(random.sample(TYPES, 10))}
    values = [random_column(random, t, rows, random.choice([0, 0.2])) for t in columns.values()]
    write(
        path,
        columns,
        values,
        compression={name: random.choice(["snappy", "none"]) for name in columns},
        use_dictionary=random.sample(list(columns), 5),
        data_page_version=random.choice(["1.0", "2.0"]),
        store_decimal_as_integer=random.random() < 0.5,
        write_statistics=random.random() < 0.3,
    )
    data, described = path.read_bytes(), pq.read_metadata(path).row_group(0)
    stored = data[-TRAILER_BYTES - footer_size(data, len(data)) : -TRAILER_BYTES]
    [footer] = parse_footers(host, [(stored, len(data))])
    [group] = footer.row_groups_in(0, len(data))
    for at, reading in enumerate(Matching(scan_of(columns), footer).leaves):
        # So that a page which claims more than the footer does still reaches the kernels.
        chunk = footer.chunk(group, reading.leaf)._replace(expanded_size=1 << 30)
        extent = Extent.of(data[chunk.start : chunk.start + chunk.size])
        data_page = described.column(at).data_page_offset - chunk.start
        yield decoder.StoredColumn(f"c{at}", reading, [chunk], [extent]), data_page


def with_a_damaged_page(random, column, data_page):
    data = column.extents[0].data
    page = (0, data_page) if data_page and random.random() < 0.3 else (data_page, len(data))
    return replace(column, extents=[Extent.of(mutated(random, data, *page))])


def upload_apart(device, extents):
    buffers = [device.upload(extent.data) for extent in extents]
    return buffers, [buffer.address for buffer in buffers]


class SiftingDecoder(decoder._Decoder):
    def _check(self, faults):
        if any(faults):
            raise LeaveToSpark(faults)


def test_mutated_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(decoder, "upload", upload_apart)
    host, random, outcomes = open_device("host"), Random(0), Counter()
    for number in range(MUTATIONS // AT_ONCE):
        device, rows = sanitized_device("address"), random.choice([9, 40, 150])
        chunks = list(random_chunks(random, host, tmp_path / str(number % 2), rows))
        columns = [with_a_damaged_page(random, *random.choice(chunks)) for _ in range(AT_ONCE)]
        while columns:
            try:
                decoded = SiftingDecoder(device, columns, 1 << 20).decode()
            except LeaveToSpark as refusal:
                [faults] = refusal.args
                outcomes.update(decoder._FAULTS[fault] for fault in faults if fault)
                columns = list(compress(columns, [not fault for fault in faults]))
            else:
                # Copying the rows follows every index and view that was made.
                compact(device, Batch(rows, tuple(decoded)))
                outcomes["decoded"] += len(columns)
                break
    print(outcomes)
    assert outcomes.total() == MUTATIONS
    assert len(outcomes) == len(decoder._FAULTS), "some kind of damage was never met"
