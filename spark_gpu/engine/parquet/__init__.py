"""The Parquet scan. docs/parquet.md says what is decoded where."""

from spark_gpu.engine.parquet.operator import scan

__all__ = ["scan"]
