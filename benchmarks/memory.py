"""What the worker of a local session has in use."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession


def worker_usage(spark: SparkSession) -> dict[str, dict[str, int]]:
    """The `used` and `peak` bytes of `device`, `host` and `borrowed` memory."""
    jvm: Any = spark._jvm
    usage: dict[str, dict[str, int]] = json.loads(
        jvm.org.apache.spark.sql.sparkgpu.runtime.Worker.get().usage()
    )
    return usage


def peak_resident_bytes(pid: int) -> int:
    """The high-water mark, which only Linux keeps."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return 0
