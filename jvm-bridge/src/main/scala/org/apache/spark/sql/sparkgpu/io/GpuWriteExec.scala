package org.apache.spark.sql.sparkgpu.io

import java.io.OutputStream
import java.util.Date

import scala.util.Try

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.internal.io.SparkHadoopWriterUtils
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression}
import org.apache.spark.sql.connector.write.WriterCommitMessage
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sparkgpu.fragment.{Fragments, GpuExec, GpuPlan}
import org.apache.spark.sql.sparkgpu.plan.{FragmentSpec, FragmentWriter, PackedShuffle}
import org.apache.spark.sql.types.{DoubleType, FloatType}
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * The worker encodes its child's rows, and the JVM copies the bytes to their files. It extends
 * Spark's node because Spark 3.5 looks for that very class.
 */
trait GpuWriteExec extends WriteFilesExec with GpuPlan {

  /** What the format computes from the columns that go into its files. */
  protected def computed(data: Seq[Attribute]): Seq[Expression]

  protected def fragment(job: WriteJobDescription, writer: FragmentWriter): FragmentSpec

  /** Opens a file as the format's own writer would. It runs in tasks, so it must not hold a plan. */
  protected def creator(job: WriteJobDescription): (Path, Configuration) => OutputStream

  /** For the support check, which runs before Spark has described the job. */
  final def fragmentToCheck(writer: FragmentWriter): String = {
    val all = child.output ++ computed(GpuWriteExec.data(this)) ++ GpuWriteExec.bucketId(this).get
    val output = all.map(Alias(_, "value")().toAttribute)
    writer.json(writer.project(writer.child(child), all, output), "arrow")
  }

  override protected def doExecuteWrite(spec: WriteFilesSpec): RDD[WriterCommitMessage] = {
    val job = spec.description
    val encoded = Fragments.described(child)(fragment(job, _))
    // An empty result still needs a task, to write the file that holds its schema.
    val pieces =
      if (encoded.partitions.nonEmpty) encoded
      else sparkContext.parallelize(Seq.empty[ColumnarBatch], 1)
    val jobTracker = SparkHadoopWriterUtils.createJobTrackerID(new Date)
    val task =
      new WriteTask(job, spec.committer, jobTracker, longMetric("numOutputRows"), creator(job))
    pieces.mapPartitionsInternal(all => Iterator.single[WriterCommitMessage](task.run(all)))
  }

  // It must not equal Spark's node, or Spark would not notice that a rule had replaced that.
  override def canEqual(other: Any): Boolean = getClass.isInstance(other)

  override def equals(other: Any): Boolean = canEqual(other) && super.equals(other)

  override def hashCode: Int = child.hashCode
}

object GpuWriteExec {

  /** The columns that go into the files. */
  def data(write: WriteFilesExec): Seq[Attribute] =
    write.child.output.filterNot(c => write.partitionColumns.exists(_.exprId == c.exprId))

  def hasRowsOnDevice(write: WriteFilesExec): Boolean =
    write.child.isInstanceOf[GpuExec] || PackedShuffle.isReadBy(write.child)

  /** Why the device cannot deal the rows out to files as Spark would, in any format. */
  def reasonAgainstLayout(write: WriteFilesExec): Option[String] = {
    val hasKeys = write.partitionColumns.nonEmpty || write.bucketSpec.nonEmpty
    if (hasKeys && write.conf.maxConcurrentOutputFileWriters > 0) {
      Some(s"${SQLConf.MAX_CONCURRENT_OUTPUT_FILE_WRITERS.key} is set")
    } else if (bucketId(write).isFailure) Some("a bucket column has another name in the query")
    else {
      // The device treats 0.0 and -0.0 as one key, whereas Spark gives each its own folder.
      write.partitionColumns.map(_.dataType).collectFirst { case kind @ (FloatType | DoubleType) =>
        s"a partition column of ${kind.simpleString} is not supported"
      }
    }
  }

  private def bucketId(write: WriteFilesExec): Try[Option[Expression]] = Try(
    V1WritesUtils
      .getWriterBucketSpec(write.bucketSpec, data(write), write.options)
      .map(_.bucketIdExpression))
}
