"""Whole damaged files, from the postscript to the columns, under AddressSanitizer.

A scan takes many launches, so there is one file for every twenty of SPARK_GPU_MUTATIONS there.
The parsers of metadata are Python, and get all of that number on `host`.
"""

import os
from collections import Counter
from random import Random

import pytest

from spark_gpu.plan.types import LONG
from tests.support.orc import TYPES, random_file, run_scan
from tests.support.parquet import attributes, mutated
from tests.support.plans import predicate
from tests.support.sanitizers import sanitized_device
from tests.support.tables import literal

MUTATIONS = int(os.environ.get("SPARK_GPU_MUTATIONS", 200))
pytestmark = pytest.mark.needs_cpu_compiler


def scan_mutated_files(device, path, count):
    """Copying the rows to the host follows every index and view that was made."""
    random, outcomes = Random(count), Counter()
    for number in range(count):
        if number % 10 == 0:
            columns = {"id": LONG} | {
                f"c{at}": each for at, each in enumerate(random.sample(TYPES, 3))
            }
            codec = random.choice(["uncompressed", "uncompressed", "snappy", "zstd"])
            random_file(random, path, 40, columns, compression=codec)
            data = path.read_bytes()
        start = random.randrange(len(data))
        path.write_bytes(mutated(random, data, start, len(data)))
        filters = [predicate("LessThan", attributes(columns)[0], literal(LONG, 0))] * (number % 2)
        result = run_scan(device, path, columns, filters=tuple(filters), memory=32 << 20)
        outcomes["handed back" if result.handed_back else "decoded"] += 1
    print(outcomes)
    assert len(outcomes) == 2


def test_mutated_files_on_host(host, tmp_path):
    scan_mutated_files(host, tmp_path / "file", MUTATIONS)


def test_mutated_files_under_the_sanitizer(tmp_path):
    scan_mutated_files(sanitized_device("address"), tmp_path / "file", MUTATIONS // 20)
