package org.apache.spark.sql.sparkgpu.fragment

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.SortOrder
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.sparkgpu.runtime.Feed
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.json4s.JValue

/** A plan node whose work the device does. Its children may give rows, columns or blocks. */
trait GpuPlan extends SparkPlan {
  override lazy val metrics: Map[String, SQLMetric] =
    ownMetrics ++ workMetrics + ("numOutputRows" -> SQLMetrics.createMetric(
      sparkContext,
      "number of output rows"))

  /** Metrics beside the row count. The worker adds to an operator's metrics by name. */
  protected def ownMetrics: Map[String, SQLMetric] = Map.empty

  /** What the worker measures of each operator that it runs. */
  protected def workMetrics: Map[String, SQLMetric] = Map.empty
}

/**
 * An operator of a fragment. Only the topmost of connected operators is executed: it runs them
 * all as one fragment.
 */
trait GpuExec extends GpuPlan {

  /** This operator and those below it. Leaves take their slots from left to right. */
  def operator(writer: FragmentWriter): JValue

  /**
   * One element in each partition: what the task gives to the slots at and below this node, from
   * left to right. A leaf returns `Feeds.parameters`.
   */
  protected def slotFeeds: RDD[Seq[Feed]] = Feeds.of(children.head)

  /** Also waits for subqueries, whose results `operator` needs. */
  final def feeds: RDD[Seq[Feed]] = executeQuery(slotFeeds)

  /** Whether the same input may come out in another order when a task is retried. */
  def reordersRows: Boolean = false

  override protected def workMetrics: Map[String, SQLMetric] = Map(
    "time" -> SQLMetrics.createNanoTimingMetric(sparkContext, "time in its pipeline"),
    "compileTime" -> SQLMetrics.createNanoTimingMetric(sparkContext, "time to compile"),
    "bytesUp" -> SQLMetrics.createSizeMetric(sparkContext, "size moved to the device"),
    "bytesDown" -> SQLMetrics.createSizeMetric(sparkContext, "size moved from the device"),
    "spillBytes" -> SQLMetrics.createSizeMetric(sparkContext, "spill size")
  )

  override def supportsColumnar: Boolean = true

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = Fragments.batches(this)

  override protected def doExecute(): RDD[InternalRow] = Fragments.rows(executeColumnar(), schema)
}

/** A node that deals packed blocks to other tasks than made them, and so ends fragments. */
trait GpuPackedExec extends GpuExec {
  protected def packedBlocks: RDD[Array[Byte]]

  final override protected def workMetrics: Map[String, SQLMetric] = Map.empty

  final def blocks: RDD[Array[Byte]] = executeQuery(packedBlocks)

  final override def operator(writer: FragmentWriter): JValue = writer.input(output, "packed")

  final override protected def slotFeeds: RDD[Seq[Feed]] = Feeds.blocks(packedBlocks)
}

/** A node that takes its partitioning and ordering from the Spark node that it replaces. */
trait HasLayout extends SparkPlan {
  def layout: Layout

  override def outputPartitioning: Partitioning = layout.partitioning

  override def outputOrdering: Seq[SortOrder] = layout.ordering

  override protected def stringArgs: Iterator[Any] =
    super.stringArgs.filterNot(_.isInstanceOf[Layout])
}

/**
 * All layouts are equal. A layout follows from a node's other fields, and the attribute ids in it
 * would keep Spark from seeing that two exchanges are the same.
 */
final class Layout(val partitioning: Partitioning, val ordering: Seq[SortOrder])
    extends Serializable {
  override def equals(other: Any): Boolean = other.isInstanceOf[Layout]

  override def hashCode: Int = 0
}

object Layout {
  // In Spark 3.5 an ordering may be a lazy stream, which cannot be sent to a task.
  def of(plan: SparkPlan): Layout = new Layout(plan.outputPartitioning, plan.outputOrdering.toList)

  def unordered(plan: SparkPlan): Layout = new Layout(plan.outputPartitioning, Nil)
}
