"""The device decodes every byte of TPC-H and TPC-DS."""

import os

import pyarrow.parquet as pq
import pytest

from benchmarks.parquet_decode import spark_type
from spark_gpu.device import open_device
from spark_gpu.io.scan import scan
from spark_gpu.runtime.task import Task
from tests.support import tpc
from tests.support.parquet import Scanned, scan_of, split_of


@pytest.mark.parametrize(
    ("benchmark", "scale", "tables"),
    [
        ("tpch", os.environ.get("SPARK_GPU_TPCH_SCALE", "0.01"), 8),
        ("tpcds", os.environ.get("SPARK_GPU_TPCDS_SCALE", "0.05"), 24),
    ],
)
def test_the_device_decodes_every_table(benchmark, scale, tables):
    host, paths = open_device("host"), list(getattr(tpc, benchmark)(scale).tables().values())
    assert len(paths) >= tables
    for path in paths:
        file = pq.ParquetFile(path)
        op = scan_of({field.name: spark_type(field) for field in file.schema_arrow})
        task = Task(host, Scanned([split_of(path)]))
        assert sum(batch.rows for batch in scan(op, task)) == file.metadata.num_rows, path.name
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        metrics = task.metrics[op.id]
        assert metrics["deviceBytes"] == sum(chunk.total_compressed_size for chunk in chunks)
