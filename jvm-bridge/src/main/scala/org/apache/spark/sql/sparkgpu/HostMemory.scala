package org.apache.spark.sql.sparkgpu

import java.lang.management.ManagementFactory

import com.sun.management.OperatingSystemMXBean
import org.apache.spark.SparkConf

/** How much of a machine's memory the worker may use. docs/memory.md gives the rules. */
object HostMemory {
  private val MiB = 1L << 20
  private val Least = 512 * MiB
  private val KeptForJvm = 256 * MiB
  private val Overhead = "spark.executor.memoryOverhead"

  /** Called on the executor. */
  def limit(conf: SparkConf): Long = stated(conf).fold(shareOfMachine(conf))(_._1).max(Least)

  /** Called on the driver. */
  def reasonAgainst(conf: SparkConf): Option[String] = stated(conf).collect {
    case (bytes, key) if bytes < Least =>
      s"the worker needs ${Least / MiB}m of host memory and has ${bytes.max(0) / MiB}m: raise $key"
  }

  /** A limit that must be kept, and the setting that it comes from. */
  private def stated(conf: SparkConf): Option[(Long, String)] = {
    val master = conf.get("spark.master", "")
    val inContainer = master == "yarn" || master.startsWith("k8s:")
    GpuSettings(conf)(GpuSettings.HostLimit)
      .map(_ -> GpuSettings.HostLimit.key)
      .orElse(if (inContainer) Some((overhead(conf) - KeptForJvm) -> Overhead) else None)
  }

  private def overhead(conf: SparkConf): Long = {
    // spark-submit sets the second for Python jobs on Kubernetes.
    val factors = Seq(s"${Overhead}Factor", "spark.kubernetes.memoryOverheadFactor")
    val factor = factors.flatMap(conf.getOption(_)).headOption.fold(0.1)(_.toDouble)
    val byFactor = (factor * mebibytes(conf, "spark.executor.memory").getOrElse(1024L)).toLong
    val least = mebibytes(conf, "spark.executor.minMemoryOverhead").getOrElse(384L)
    mebibytes(conf, Overhead).getOrElse(byFactor.max(least)) * MiB
  }

  private def mebibytes(conf: SparkConf, key: String): Option[Long] =
    conf.getOption(key).map(_ => conf.getSizeAsMb(key))

  /** Half of what the JVM leaves of this executor's part, going by its cores. */
  private def shareOfMachine(conf: SparkConf): Long = {
    val system = ManagementFactory.getPlatformMXBean(classOf[OperatingSystemMXBean])
    val cores = system.getAvailableProcessors
    val ours = conf.getInt("spark.executor.cores", cores).min(cores)
    (system.getTotalMemorySize / cores * ours - Runtime.getRuntime.maxMemory) / 2
  }
}
