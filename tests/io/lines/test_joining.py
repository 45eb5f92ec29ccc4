"""Lines joined into files, and rows dealt out to those files."""

import pyarrow as pa

from spark_gpu.io.partitioned_write import write_files
from spark_gpu.plan.operators import Files
from spark_gpu.plan.types import STRING
from tests.support.parquet import attributes
from tests.support.tasks import make_task
from tests.support.writing import uploaded


def test_a_file_ends_with_its_key_or_at_its_limit_and_a_null_is_no_line(device):
    lines = [None if at % 7 == 3 else "é" * (at % 90) for at in range(900)]
    table = pa.table({"line": lines, "key": [None] * 650 + ["b"] * 250})
    columns = attributes({"line": STRING})
    files = Files(file_format="lines", columns=columns, max_rows=400, line_separator="\r\n")
    task = make_task(device)
    task.device.batch_bytes = 50_000
    found = []
    for pieces in write_files(task, files, (uploaded(device, b) for b in table.to_batches(300))):
        for key, rows, data in zip(*pieces.to_pydict().values(), strict=True):
            if data is None:
                found.append([key, 0, b""])
            found[-1][1] += rows
            found[-1][2] += data or b""

    def text(start, end):
        return "".join(f"{line}\r\n" for line in lines[start:end] if line is not None).encode()

    assert found == [
        [None, 400, text(0, 400)],
        [None, 250, text(400, 650)],
        ["b", 250, text(650, 900)],
    ]
