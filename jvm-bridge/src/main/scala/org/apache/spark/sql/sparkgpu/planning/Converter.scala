package org.apache.spark.sql.sparkgpu.planning

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.sparkgpu.exchange.{GpuBroadcastExchangeExec, GpuShuffleExchangeExec}
import org.apache.spark.sql.sparkgpu.joinfilter.GpuJoinFilterExec
import org.apache.spark.sql.sparkgpu.operators._
import org.apache.spark.sql.sparkgpu.scan.GpuParquetScanExec
import org.apache.spark.sql.sparkgpu.write.GpuWriteFilesExec

/** Turns one kind of Spark node into Gpu nodes. The worker then has the last word. */
trait Converter {

  /**
   * The replacement, over the same children, or the reason why there is none. Called twice for a
   * node: over stand-ins for its children, to ask the worker, and then over the placed children.
   */
  def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]]
}

object Converter {
  private val All: Seq[Converter] = Seq(
    GpuHashAggregateExec,
    GpuBroadcastExchangeExec,
    GpuCoalesceExec,
    GpuExpandExec,
    GpuFilterExec,
    GpuGenerateExec,
    GpuJoinExec,
    GpuJoinFilterExec,
    GpuLimitExec,
    GpuParquetScanExec,
    GpuProjectExec,
    GpuRangeExec,
    GpuShuffleExchangeExec,
    GpuSortExec,
    GpuUnionExec,
    GpuWindowExec,
    GpuWriteFilesExec
  )

  private val any = All.map(_.convert).reduce(_ orElse _)

  def handles(node: SparkPlan): Boolean = any.isDefinedAt(node)

  def apply(node: SparkPlan): Either[String, SparkPlan] = any(node)
}
