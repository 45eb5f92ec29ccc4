"""Writes a fragment's result as Parquet files. docs/writing.md describes the whole path."""

from spark_gpu.engine.write.encoder import encode_files
from spark_gpu.engine.write.runs import runs_of_one_key

__all__ = ["encode_files", "runs_of_one_key"]
