"""`spark_gpu.compare`: one query, with the plugin off and on."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from spark_gpu.notebook.outline import Outline
from spark_gpu.notebook.rows import judge
from spark_gpu.session import require_plugin

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, Row, SparkSession

_PLUGIN_OFF = {"spark.gpu.enabled": "false"}
_PLUGIN_ON = {
    "spark.gpu.enabled": "true",
    "spark.gpu.explainOnly": "false",
    # Or a small sample would compare Spark with itself.
    "spark.gpu.minInputBytes": "0",
}


@dataclass(frozen=True, repr=False)
class Comparison:
    equal: bool
    spark_seconds: float
    plugin_seconds: float
    _verdict: str
    _outline: Outline = field(compare=False)

    def __repr__(self) -> str:
        outline = self._outline
        used = outline.summary if outline.on_device else "nothing ran on the device"
        return (
            f"{self._verdict}\nSpark {self.spark_seconds:.2f} s, spark-gpu "
            f"{self.plugin_seconds:.2f} s: {self.spark_seconds / self.plugin_seconds:.1f} times "
            f"the speed; {used}."
        )


def compare(df: DataFrame) -> Comparison:
    """Collects `df` twice on plain Spark and twice with the plugin, and times each second run."""
    require_plugin(df)
    _, expected, spark_seconds = _timed(df, _PLUGIN_OFF)
    frame, actual, plugin_seconds = _timed(df, _PLUGIN_ON)
    equal, verdict = judge(expected, actual)
    with _settings(df.sparkSession, _PLUGIN_ON):
        return Comparison(equal, spark_seconds, plugin_seconds, verdict, Outline.of(frame))


def _timed(df: DataFrame, settings: dict[str, str]) -> tuple[DataFrame, list[Row], float]:
    """A DataFrame keeps its first plan and its shuffles' output, so each run gets a new one."""
    with _settings(df.sparkSession, settings):
        df.select("*").collect()  # Both sides compile code on a first run.
        start = time.perf_counter()
        frame = df.select("*")
        return frame, frame.collect(), time.perf_counter() - start


@contextmanager
def _settings(spark: SparkSession, settings: dict[str, str]) -> Iterator[None]:
    before = {key: spark.conf.get(key, None) for key in settings}
    try:
        for key, value in settings.items():
            spark.conf.set(key, value)
        yield
    finally:
        for key, earlier in before.items():
            if earlier is None:
                spark.conf.unset(key)
            else:
                spark.conf.set(key, earlier)
