"""Damaged CSV and JSON under AddressSanitizer. SPARK_GPU_MUTATIONS says how many lines of each."""

import json
import os
from functools import partial
from random import Random

import pytest

from tests.support import records
from tests.support.lines import hadoop_lines, scan_lines, written
from tests.support.sanitizers import sanitized_device

MUTATIONS = int(os.environ.get("SPARK_GPU_MUTATIONS", 1000))
AT_ONCE = 250


def is_json_object(line):
    try:
        return isinstance(json.loads(line.decode()), dict)
    except ValueError:
        return False


@pytest.mark.parametrize(("format", "depth"), [("csv", 0), ("json", 3)])
def test_mutated_lines(tmp_path, format, depth):
    random, accepted = Random(0), 0
    for _ in range(MUTATIONS // AT_ONCE):
        row = records.random_row(random, depth)
        make = partial(records.json_value if depth else records.csv_line, random, row, 0.02)
        path = written(tmp_path, records.random_lines(random, AT_ONCE, make, 1))
        columns = dict(zip(row.names, row.parts, strict=True))
        options = {"keeps_source": random.random() < 0.5, "trims_trailing": random.random() < 0.5}
        options["is_permissive"] = random.random() < 0.5
        scanned = scan_lines(
            sanitized_device("address"), format, path, columns, lambda _: 0, **options
        )
        accepted += len(scanned.rows)
        if format == "json":
            kept = set(hadoop_lines(path.read_bytes())) - set(scanned.refused)
            assert all(is_json_object(line) or not line.strip() for line in kept)
    assert 0 < accepted < MUTATIONS
