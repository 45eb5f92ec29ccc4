"""Compiled functions give CPython's results, and refuse every row on which it raises.

SPARK_GPU_UDF_SEEDS is a range such as 0:100, and SPARK_GPU_UDF_PYTHONS lists interpreters.
"""

import json
import os
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import pyspark
import pytest

from spark_gpu.device import open_device
from spark_gpu.udf.description import describe
from tests.support import random_udfs
from tests.support.sanitizers import sanitized_device
from tests.support.udfs import REFUSED, run_udf

SEEDS = range(*map(int, os.environ.get("SPARK_GPU_UDF_SEEDS", "0:1").split(":")))
PYTHONS = os.environ.get("SPARK_GPU_UDF_PYTHONS", sys.executable).split()
TAKES = ["int", "bigint", "double", "string", "string"]
SAME_HASHES = {"PYTHONHASHSEED": "0"}


def answered_share(device, python, seed, functions, rows, cloudpickle):
    """Of the rows on which Python does not raise."""
    command = (
        python,
        "-W",
        "ignore",
        random_udfs.__file__,
        *map(str, (seed, functions, rows, cloudpickle)),
    )
    made = json.loads(subprocess.check_output(command, env=os.environ | SAME_HASHES))
    description = describe(b64decode(made["pickled"]), python, made["version"], SAME_HASHES)
    found = run_udf(device, description, "string", TAKES, made["rows"])
    for row, own, expected in zip(made["rows"], found, made["expected"], strict=True):
        assert own is REFUSED or (own == expected is not None), (made["sources"][row[0]], row[1:])
    return (len(found) - found.count(REFUSED)) / (len(found) - made["expected"].count(None))


@pytest.fixture(scope="module")
def cloudpickle(tmp_path_factory):
    """PySpark's copy, as a package of its own that any Python can import."""
    folder = tmp_path_factory.mktemp("packages")
    (folder / "cloudpickle.py").symlink_to(
        Path(pyspark.__file__).parent / "cloudpickle/cloudpickle.py"
    )
    return folder


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("seed", SEEDS)
def test_random_functions(python, seed, cloudpickle):
    seed = f"{seed} {PYTHONS.index(python)}"
    assert answered_share(open_device("host"), python, seed, 25, 60, cloudpickle) > 0.6


def test_on_every_device(device, cloudpickle):
    assert answered_share(device, sys.executable, "devices", 4, 100, cloudpickle) > 0.6


def test_under_address_sanitizer(cloudpickle):
    device = sanitized_device("address")
    for seed in SEEDS:
        assert answered_share(device, sys.executable, f"asan {seed}", 6, 60, cloudpickle) > 0.3
