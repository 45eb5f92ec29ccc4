"""The Parquet scan. docs/parquet.md says what is decoded where."""

from spark_gpu.engine.parquet.splits import scan

__all__ = ["scan"]
