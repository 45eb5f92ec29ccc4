"""What decoding would cost a GPU, by simt's counters."""

import numpy as np
import pyarrow as pa
import pytest

from spark_gpu.device.compilers.cache import KernelCache
from spark_gpu.device.simt.counters import CountingDevice
from spark_gpu.plan.types import INTEGER, STRING, decimal
from tests.support.orc import run_scan, write_table

pytestmark = pytest.mark.needs_cpu_compiler


def test_lanes_are_busy_and_fill_whole_sectors(tmp_path):
    random, rows = np.random.default_rng(1), 10_000
    columns = {
        "status": random.choice(["sent", "sent", "new", "lost"], rows),
        "quantity": pa.array(
            random.integers(999, size=rows), pa.int32(), random.random(rows) < 0.1
        ),
        "price": pa.array(random.integers(50_000, size=rows, dtype=np.int32)).cast(
            pa.decimal128(12, 2)
        ),
    }
    path = write_table(tmp_path / "file", pa.table(columns), dictionary_key_size_threshold=1)
    device = CountingDevice(32, KernelCache())
    result = run_scan(
        device, path, {"status": STRING, "quantity": INTEGER, "price": decimal(12, 2)}
    )
    assert len(result.rows) == rows
    counters = device.take_counters()
    for kernel in "cut_streams", "decode_streams", "index_present_rows", "rescale_narrow_decimals":
        figures = counters[kernel].figures()
        assert figures["active_lanes"] > 0.7, kernel
        assert figures["sectors_over_ideal"] < 2, kernel
