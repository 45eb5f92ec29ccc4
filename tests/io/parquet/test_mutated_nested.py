"""Damaged levels and delta pages under AddressSanitizer. SPARK_GPU_MUTATIONS says how many."""

import os
from collections import Counter
from random import Random

import pyarrow.parquet as pq

from tests.support.nested_parquet import random_nested_file
from tests.support.parquet import mutated, run_scan
from tests.support.sanitizers import sanitized_device

MUTATIONS = int(os.environ.get("SPARK_GPU_MUTATIONS", 1000)) // 20
"""Each takes a scan of its own."""
FOR_A_FILE = 10


def test_mutated_nested_columns(tmp_path):
    random, handed_back = Random(0), Counter()
    for number in range(MUTATIONS // FOR_A_FILE):
        source = tmp_path / "source"
        columns, _ = random_nested_file(random, source, 12, compression="none", row_group_size=12)
        data, group = source.read_bytes(), pq.read_metadata(source).row_group(0)
        for nth in range(FOR_A_FILE):
            chunk = group.column(random.randrange(group.num_columns))
            end = (
                chunk.dictionary_page_offset or chunk.data_page_offset
            ) + chunk.total_compressed_size
            path, name = tmp_path / f"{number}-{nth}", chunk.path_in_schema.split(".")[0]
            path.write_bytes(mutated(random, data, chunk.data_page_offset, end))
            result = run_scan(sanitized_device("address"), path, {name: columns[name]})
            assert len(result.rows) == (0 if result.handed_back else 12)
            handed_back[bool(result.handed_back)] += 1
            path.unlink()
    assert len(handed_back) == 2
