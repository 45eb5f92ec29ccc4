"""Window functions over sorted rows."""

from spark_gpu.engine.window.operator import window

__all__ = ["window"]
