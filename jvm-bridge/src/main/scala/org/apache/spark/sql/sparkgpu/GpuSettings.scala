package org.apache.spark.sql.sparkgpu

import java.util.Locale

import org.apache.commons.text.similarity.LevenshteinDistance
import org.apache.spark.SparkConf
import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.internal.SQLConf

/** The `spark.gpu.*` settings. Reading one that has a bad value throws, and says what is valid. */
final class GpuSettings private (values: Map[String, String]) {
  import GpuSettings._

  def enabled: Boolean = choice(Enabled, "true", "false") == "true"

  /** Whether an operator that stays on Spark is an error. */
  def failOnFallback: Boolean = choice(Fallback, "allow", "fail") == "fail"

  def minInputBytes: Long = size(MinInputBytes).getOrElse(0L)

  def device: String = choice(Device, "auto", "cuda", "rocm", "host", "simt32", "simt64")

  def memoryLimit: Option[Long] = size(MemoryLimit).map { bytes =>
    if (bytes > 0) bytes else invalid(MemoryLimit, "a size above zero, such as 64m or 8g")
  }

  def cacheDir: Option[String] = path(CacheDir)

  def captureDir: Option[String] = path(CaptureDir)

  def python: Option[String] = path(Python)

  /** Reads every setting, so that a bad value fails now. */
  def validate(): Unit = {
    val _ =
      (enabled, failOnFallback, minInputBytes, device, memoryLimit, cacheDir, captureDir, python)
  }

  /** One message for each `spark.gpu.*` key that is no setting. */
  def warnings: Seq[String] = values.keys.toSeq.filterNot(Keys.contains).sorted.map { key =>
    val nearest = Keys.minBy(LevenshteinDistance.getDefaultInstance.apply(key, _).intValue)
    s"$key is not a setting of spark-gpu and has no effect. Did you mean $nearest?"
  }

  private def choice(key: String, default: String, others: String*): String = {
    val choices = default +: others
    val value = values.getOrElse(key, default).trim.toLowerCase(Locale.ROOT)
    if (choices.contains(value)) value else invalid(key, s"one of ${choices.mkString(", ")}")
  }

  private def size(key: String): Option[Long] = values.get(key).map { value =>
    try JavaUtils.byteStringAsBytes(value)
    catch { case _: IllegalArgumentException => invalid(key, "a size such as 64m or 8g") }
  }

  private def path(key: String): Option[String] = values.get(key).map { value =>
    if (value.trim.nonEmpty) value else invalid(key, "a path")
  }

  private def invalid(key: String, expected: String): Nothing =
    throw new IllegalArgumentException(s"$key is '${values(key)}'. Set it to $expected.")
}

object GpuSettings {
  val Enabled = "spark.gpu.enabled"
  val Fallback = "spark.gpu.fallback"
  val MinInputBytes = "spark.gpu.minInputBytes"
  val Device = "spark.gpu.device"
  val MemoryLimit = "spark.gpu.memory.limit"
  val CacheDir = "spark.gpu.cache.dir"
  val CaptureDir = "spark.gpu.capture.dir"
  val Python = "spark.gpu.python"

  private val Keys =
    Seq(Enabled, Fallback, MinInputBytes, Device, MemoryLimit, CacheDir, CaptureDir, Python)

  /** As they are now in a session. */
  def apply(conf: SQLConf): GpuSettings = among(conf.getAllConfs)

  /** As they were at start-up. */
  def apply(conf: SparkConf): GpuSettings = among(conf.getAll.toMap)

  private def among(all: Map[String, String]): GpuSettings =
    new GpuSettings(all.filter { case (key, _) => key.startsWith("spark.gpu.") })
}
