package org.apache.spark.sql.sparkgpu.exchange

import org.apache.spark.{Partition, PartitionIdPassthrough, ShuffleDependency, TaskContext}
import org.apache.spark.rdd.{DeterministicLevel, RDD}
import org.apache.spark.shuffle.checksum.RowBasedChecksum
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeRow, UnsafeRowChecksum}
import org.apache.spark.sql.execution.UnsafeRowSerializer
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.sparkgpu.fragment.Fragments

/**
 * Carries each packed block through Spark's shuffle as the bytes of one row without fields.
 * Spark's serializer writes such a row as a length and its bytes, and Spark's reader knows every
 * way in which adaptive execution cuts a shuffle.
 */
private[exchange] object BlockShuffle {

  def dependency(
      blocks: RDD[(Int, Array[Byte])],
      partitions: Int,
      check: RetryCheck,
      metrics: Map[String, SQLMetric],
      writeMetrics: Map[String, SQLMetric]): ShuffleDependency[Int, InternalRow, InternalRow] = {
    val checksums: Array[RowBasedChecksum] = check match {
      case RetryCheck.Unchecked => Array.empty
      case RetryCheck.SameRowCounts => Array.fill(partitions)(new RowCountChecksum)
      case RetryCheck.SameBytes => UnsafeRowChecksum.createUnsafeRowChecksums(partitions)
    }
    // Spark compares no checksums of pushed blocks, so it must assume that they differ.
    val indeterminate = check == RetryCheck.SameBytes &&
      blocks.sparkContext.conf.getBoolean("spark.shuffle.push.enabled", defaultValue = false)
    new ShuffleDependency[Int, InternalRow, InternalRow](
      new RecordRDD(blocks, metrics("numOutputRows"), indeterminate),
      new PartitionIdPassthrough(partitions),
      new UnsafeRowSerializer(0, metrics("dataSize")),
      None,
      None,
      false,
      ShuffleExchangeExec.createShuffleWriteProcessor(writeMetrics),
      checksums,
      checksums.nonEmpty && !indeterminate
    )
  }

  /** The reader reuses its buffer, hence the copy. */
  def blocks(records: RDD[InternalRow]): RDD[Array[Byte]] =
    records.mapPartitionsInternal(_.map(_.asInstanceOf[UnsafeRow].copy().getBytes))

  private final class RecordRDD(
      blocks: RDD[(Int, Array[Byte])],
      rows: SQLMetric,
      indeterminate: Boolean)
      extends RDD[(Int, InternalRow)](blocks) {

    override protected def getPartitions: Array[Partition] = dependencies.head.rdd.partitions

    override def compute(split: Partition, context: TaskContext): Iterator[(Int, InternalRow)] =
      firstParent[(Int, Array[Byte])].iterator(split, context).map { case (partition, block) =>
        rows += Fragments.rowCount(block)
        val record = new UnsafeRow(0)
        record.pointTo(block, block.length)
        (partition, record)
      }

    override protected def getOutputDeterministicLevel: DeterministicLevel.Value =
      if (indeterminate) DeterministicLevel.INDETERMINATE else super.getOutputDeterministicLevel
  }

  /** Depends neither on the order of rows nor on how they are cut into blocks. */
  private final class RowCountChecksum extends RowBasedChecksum {
    private var rows = 0L

    override def update(key: Any, value: Any): Unit = rows += calculateRowChecksum(key, value)

    override def getValue: Long = rows

    override protected def calculateRowChecksum(key: Any, value: Any): Long =
      Fragments.rowCount(value.asInstanceOf[UnsafeRow].getBytes)
  }
}
