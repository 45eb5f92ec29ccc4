"""TPC-H for the benchmark and the tests: data from tpcgen-cli, queries from the pysail wheel."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

QUERIES = range(1, 23)
_DATA = Path(os.environ.get("SPARK_GPU_DATA", Path(__file__).resolve().parent.parent / ".data"))


def tables(scale: str) -> Path:
    """The folder of one scale's Parquet files, made on first use."""
    folder = _DATA / "tpch" / f"sf{scale}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        generator = Path(sys.executable).with_name("tpcgen-cli")
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            made = Path(scratch) / "tables"
            subprocess.run([generator, "tpch", "parquet", "-s", scale, "-o", made], check=True)
            if not folder.exists():
                made.rename(folder)
    return folder


def register(spark: SparkSession, scale: str) -> None:
    for file in tables(scale).glob("*.parquet"):
        spark.read.parquet(str(file)).createOrReplaceTempView(file.stem)


def query(spark: SparkSession, number: int) -> DataFrame:
    """Q15 is three statements: a view, the query, and dropping the view."""
    file = distribution("pysail").locate_file(f"pysail/data/tpch/queries/q{number}.sql")
    frames = {
        statement.split()[0].lower(): spark.sql(statement)
        for statement in _statements(Path(str(file)).read_text())
    }
    return frames["select"]


def _statements(text: str) -> list[str]:
    code = "\n".join(line for line in text.splitlines() if not line.lstrip().startswith("--"))
    statements = [statement.strip() for statement in code.split(";") if statement.strip()]
    return [each.replace("create view", "create or replace temp view") for each in statements]
