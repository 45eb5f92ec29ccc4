"""Ties each declared expression class to a test in which it reaches the device.

A test module calls `claim` as it is imported, and its test runs within `reaching_the_device`.
"""

import json
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from integration.harness.session import settings
from spark_gpu.plan.invocations import named_by_target

CLAIMED = set()


def claim(*classes):
    """Takes names, several to a string, and returns them as a set."""
    names = set(" ".join(classes).split())
    CLAIMED.update(names)
    return names


@contextmanager
def reaching_the_device(spark, classes):
    """Asserts that the fragments which ran within the block hold these classes."""
    missing = set(classes)

    def tick_off(node):
        if "class" in node:
            missing.discard(named_by_target(node)["class"])
        return node

    with TemporaryDirectory() as folder:
        with settings(spark, {"spark.gpu.capture.dir": folder}):
            yield
        for path in Path(folder).glob("fragments/*.json"):
            json.loads(path.read_text(), object_hook=tick_off)
    assert not missing, f"{sorted(missing)} did not reach the device"
