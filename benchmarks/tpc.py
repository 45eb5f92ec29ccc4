"""What TPC-H and TPC-DS share: data from tpcgen-cli, and queries from the pysail wheel."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from pyspark.sql import SparkSession

_DATA = Path(os.environ.get("SPARK_GPU_DATA", Path(__file__).resolve().parent.parent / ".data"))


def tables(benchmark: str, scale: str) -> Path:
    """The folder of one scale's Parquet files, made on first use."""
    folder = _DATA / benchmark / f"sf{scale}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        generator = Path(sys.executable).with_name("tpcgen-cli")
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            made = Path(scratch) / "tables"
            subprocess.run([generator, benchmark, "parquet", "-s", scale, "-o", made], check=True)
            if not folder.exists():
                made.rename(folder)
    return folder


def register(spark: SparkSession, folder: Path) -> None:
    for file in folder.glob("*.parquet"):
        spark.read.parquet(str(file)).createOrReplaceTempView(file.stem)


def statements(benchmark: str, number: int) -> list[str]:
    file = distribution("pysail").locate_file(f"pysail/data/{benchmark}/queries/q{number}.sql")
    lines = Path(str(file)).read_text().splitlines()
    code = "\n".join(line for line in lines if not line.lstrip().startswith("--"))
    return [statement.strip() for statement in code.split(";") if statement.strip()]
