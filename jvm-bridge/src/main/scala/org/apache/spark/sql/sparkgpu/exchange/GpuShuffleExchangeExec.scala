package org.apache.spark.sql.sparkgpu.exchange

import scala.concurrent.Future

import org.apache.spark.{MapOutputStatistics, ShuffleDependency}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.plans.logical.Statistics
import org.apache.spark.sql.catalyst.plans.physical._
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{AQEShuffleReadExec, ShuffleQueryStageExec}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange._
import org.apache.spark.sql.execution.metric._
import org.apache.spark.sql.sparkgpu.fragment.{Fragments, FragmentWriter, GpuPackedExec}
import org.apache.spark.sql.sparkgpu.planning.Converter
import org.apache.spark.sql.vectorized.ColumnarBatch

/** The device divides and packs the rows; Spark's shuffle manager moves the blocks. */
case class GpuShuffleExchangeExec(
    override val outputPartitioning: Partitioning,
    child: SparkPlan,
    shuffleOrigin: ShuffleOrigin,
    advisoryPartitionSize: Option[Long])
    extends ShuffleExchangeLike
    with GpuPackedExec {

  private lazy val writeMetrics =
    SQLShuffleWriteMetricsReporter.createShuffleWriteMetrics(sparkContext)

  private lazy val readMetrics =
    SQLShuffleReadMetricsReporter.createShuffleReadMetrics(sparkContext)

  override protected def ownMetrics: Map[String, SQLMetric] = writeMetrics ++ readMetrics +
    ("dataSize" -> SQLMetrics.createSizeMetric(sparkContext, "data size"))

  @transient private lazy val dependency: ShuffleDependency[Int, InternalRow, InternalRow] = {
    val division = Division(outputPartitioning, child)
    val blocks = Fragments.partitioned(child, division.json)
    BlockShuffle.dependency(blocks, division.count, RetryCheck(this, blocks), metrics, writeMetrics)
  }

  @transient override lazy val mapOutputStatisticsFuture: Future[MapOutputStatistics] =
    if (numMappers == 0) Future.successful(null) else sparkContext.submitMapStage(dependency)

  override def numMappers: Int = dependency.rdd.getNumPartitions

  override def numPartitions: Int = dependency.partitioner.numPartitions

  // Overrides nothing in Spark 3.5.
  def shuffleId: Int = dependency.shuffleId

  override def runtimeStatistics: Statistics =
    Statistics(metrics("dataSize").value, Some(BigInt(metrics("numOutputRows").value)))

  override def getShuffleRDD(specs: Array[ShufflePartitionSpec]): RDD[_] = {
    val records = new ShuffledRowRDD(dependency, readMetrics, specs)
    Fragments.unpacked(BlockShuffle.blocks(records), output, conf)
  }

  override protected def packedBlocks: RDD[Array[Byte]] =
    BlockShuffle.blocks(new ShuffledRowRDD(dependency, readMetrics))

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] =
    Fragments.unpacked(packedBlocks, output, conf)

  // Or Spark would put a transition on top, and an adaptive stage must end in its exchange.
  override def supportsRowBased: Boolean = true

  def fragmentToCheck(writer: FragmentWriter): String = {
    val division = new Division(outputPartitioning, Nil, conf)
    writer.json(writer.child(child), "packed", division.json(writer))
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object GpuShuffleExchangeExec extends Converter {

  /** All rows in one partition. */
  def gather(child: SparkPlan): GpuShuffleExchangeExec =
    GpuShuffleExchangeExec(SinglePartition, child, ENSURE_REQUIREMENTS, None)

  def isReadBy(plan: SparkPlan): Boolean = plan match {
    case read: AQEShuffleReadExec => isReadBy(read.child)
    case stage: ShuffleQueryStageExec => isReadBy(stage.plan)
    case reused: ReusedExchangeExec => isReadBy(reused.child)
    case _ => plan.isInstanceOf[GpuShuffleExchangeExec]
  }

  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    // The node's only flag, `pipelined`, which Spark has from 4.3 on.
    case shuffle: ShuffleExchangeExec if shuffle.productIterator.contains(true) =>
      Left("pipelined shuffles are not supported")
    case shuffle: ShuffleExchangeExec =>
      (shuffle.outputPartitioning, shuffle.child) match {
        // Spark will run the other half too, so the rows would go to the device for nothing.
        case (_, half: BaseAggregateExec) if half.requiredChildDistributionExpressions.isEmpty =>
          Left("its aggregate stays on Spark")
        case (partitioning, child) if Division.supports(partitioning) =>
          val origin = shuffle.shuffleOrigin
          Right(GpuShuffleExchangeExec(partitioning, child, origin, shuffle.advisoryPartitionSize))
        case (other, _) => Left(s"${other.getClass.getSimpleName} is not supported")
      }
  }
}
