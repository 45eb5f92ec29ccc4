"""Compiled functions give CPython's results, and refuse every row on which it raises.

SPARK_GPU_UDF_SEEDS is a range such as 0:100, and SPARK_GPU_UDF_PYTHONS lists interpreters.
"""

import json
import os
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import pytest

from spark_gpu.device import open_device
from spark_gpu.udf.describe import description_of
from spark_gpu.udf.description import describe
from tests.support import random_udfs
from tests.support.sanitizers import sanitized_device
from tests.support.udfs import REFUSED, run_udf

SEEDS = range(*map(int, os.environ.get("SPARK_GPU_UDF_SEEDS", "0:1").split(":")))
PYTHONS = os.environ.get("SPARK_GPU_UDF_PYTHONS", sys.executable).split()
TAKES = ["int", "bigint", "double", "string", "string"]
SAME_HASHES = {"PYTHONHASHSEED": "0"}


def answered_share(device, description, cases):
    """Of the rows on which Python does not raise."""
    found = run_udf(device, description, "string", TAKES, cases["rows"])
    for row, own, expected in zip(cases["rows"], found, cases["expected"], strict=True):
        assert own is REFUSED or (own == expected is not None), (cases["sources"][row[0]], row[1:])
    return (len(found) - found.count(REFUSED)) / (len(found) - cases["expected"].count(None))


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("seed", SEEDS)
def test_random_functions(tmp_path, python, seed):
    # PySpark's copy, as a module of its own that any Python can import.
    package = Path(pytest.importorskip("pyspark.cloudpickle").__file__).parent
    (tmp_path / "cloudpickle.py").symlink_to(package / "cloudpickle.py")
    command = python, random_udfs.__file__, f"{seed} {PYTHONS.index(python)}", "25", "60", tmp_path
    cases = json.loads(subprocess.check_output(command, env=os.environ | SAME_HASHES))
    description = describe(b64decode(cases["pickled"]), python, cases["version"], SAME_HASHES)
    assert answered_share(open_device("host"), description, cases) > 0.6


def test_on_every_device(device):
    udf, cases = random_udfs.random_udf("devices", 4, 100)
    assert answered_share(device, json.dumps(description_of(udf)), cases) > 0.6


@pytest.mark.parametrize("seed", SEEDS)
def test_under_address_sanitizer(seed):
    udf, cases = random_udfs.random_udf(f"asan {seed}", 6, 60)
    assert answered_share(sanitized_device("address"), json.dumps(description_of(udf)), cases) > 0.3
