"""Saves the tasks of a real query, so that they can run again without Spark. See docs/replay.md."""

from spark_gpu.engine.capture.recording import record

__all__ = ["record"]
