"""Turns the plugin on from Python."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from spark_gpu.jar import build_jar, spark_jars

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

PLUGIN = "sparkgpu.GpuPlugin"


def configure(builder: SparkSession.Builder) -> SparkSession.Builder:
    """Adds the plugin and its jar to a builder, beside any that are set already, and returns it."""
    return with_plugin(builder, build_jar())


def with_plugin(builder: SparkSession.Builder, jar: Path) -> SparkSession.Builder:
    from pyspark import SparkConf, SparkContext

    running = SparkContext._active_spark_context
    if running is not None and PLUGIN not in _items(running.getConf().get("spark.plugins", "")):
        raise RuntimeError(
            "Spark is already running without spark-gpu, and loads plugins only when it starts. "
            "Call spark.stop() first, or restart with --conf spark.plugins=" + PLUGIN + "."
        )

    # Under spark-submit, or after an earlier session, the JVM has fixed its class path already.
    if SparkContext._jvm is not None or "PYSPARK_GATEWAY_PORT" in os.environ:
        _add_to_running_jvm(jar)
        inherited = dict(SparkConf().getAll())
    else:
        inherited = _spark_defaults()

    settings = inherited | builder._options
    for key, ours in (("spark.jars", str(jar)), ("spark.plugins", PLUGIN)):
        builder.config(key, ",".join(dict.fromkeys([*_items(settings.get(key)), ours])))
    return builder


def _items(setting: str | None) -> list[str]:
    return [item.strip() for item in (setting or "").split(",") if item.strip()]


def _add_to_running_jvm(jar: Path) -> None:
    from pyspark import SparkContext

    SparkContext._ensure_initialized()
    jvm = SparkContext._jvm
    assert jvm is not None
    loader = jvm.Thread.currentThread().getContextClassLoader()
    loader.addURL(jvm.java.io.File(str(jar)).toURI().toURL())


def _spark_defaults() -> dict[str, str]:
    """What the JVM will read when it starts, and a builder's setting would hide."""
    folder = os.environ.get("SPARK_CONF_DIR") or spark_jars().parent / "conf"
    file = Path(folder) / "spark-defaults.conf"
    text = file.read_text(errors="replace") if file.is_file() else ""
    joined = re.sub(r"\\\n\s*", "", text)
    return dict(re.findall(r"^[ \t]*(spark\.[\w.]+)[ \t]*[=: \t][ \t]*(.*)$", joined, re.MULTILINE))
