package org.apache.spark.sql.sparkgpu.io

import java.io.OutputStream

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.hadoop.mapreduce.TaskAttemptContext
import org.apache.spark.TaskContext
import org.apache.spark.internal.io.FileCommitProtocol
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.AttributeReference
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.{IntegerType, StructType}
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.util.Utils

/**
 * Writes encoded files through Spark's own write task, which names them and commits or aborts them.
 * For that, Spark is given a job in which each record stands for a whole file, and each file holds
 * one record. `create` opens a new file as the format's own writer would.
 */
final class WriteTask(
    job: WriteJobDescription,
    committer: FileCommitProtocol,
    jobTracker: String,
    written: SQLMetric,
    create: (Path, Configuration) => OutputStream)
    extends Serializable {

  def run(batches: Iterator[ColumnarBatch]): WriteTaskResult = {
    val bucket = AttributeReference("bucket", IntegerType)()
    val keys = job.partitionColumns ++ job.bucketSpec.map(_ => bucket)
    val files = new EncodedFiles(batches, keys.map(_.dataType))
    val jobOfFiles = new WriteJobDescription(
      uuid = job.uuid,
      serializableHadoopConf = job.serializableHadoopConf,
      outputWriterFactory = new Copier(files),
      allColumns = keys,
      dataColumns = keys.drop(job.partitionColumns.size),
      partitionColumns = job.partitionColumns,
      bucketSpec = job.bucketSpec.map(_.copy(bucketIdExpression = bucket)),
      path = job.path,
      customPartitionLocations = job.customPartitionLocations,
      maxRecordsPerFile = 1,
      timeZoneId = job.timeZoneId,
      statsTrackers = job.statsTrackers.map(new CountingRows(_, files))
    )
    val task = TaskContext.get()
    val attempt = task.taskAttemptId().toInt & Int.MaxValue
    FileFormatWriter.executeTask(
      jobOfFiles,
      jobTracker,
      task.stageId(),
      task.partitionId(),
      attempt,
      committer,
      files,
      None)
  }

  private final class Copier(files: EncodedFiles) extends OutputWriterFactory {
    override def getFileExtension(context: TaskAttemptContext): String =
      job.outputWriterFactory.getFileExtension(context)

    override def newInstance(
        name: String,
        keys: StructType,
        context: TaskAttemptContext): OutputWriter =
      new OutputWriter {
        private var isCreated = false

        override def path(): String = name

        override def write(record: InternalRow): Unit = {
          isCreated = true
          Utils.tryWithResource(create(new Path(name), context.getConfiguration))(files.copyTo)
          written += files.rows
        }

        // The worker makes no file without rows, but an empty result has one, for its schema.
        override def close(): Unit = if (!isCreated) {
          val schema = DataTypeUtils.fromAttributes(job.dataColumns)
          job.outputWriterFactory.newInstance(name, schema, context).close()
        }
      }
  }
}

/** Reports a file's real row count. Spark's tracker counts calls of `newRow`, and reads no row. */
private final class CountingRows(tracker: WriteJobStatsTracker, files: EncodedFiles)
    extends WriteJobStatsTracker {

  override def newTaskInstance(): WriteTaskStatsTracker = new WriteTaskStatsTracker {
    private val ofTask = tracker.newTaskInstance()

    override def newPartition(values: InternalRow): Unit = ofTask.newPartition(values)

    override def newFile(path: String): Unit = ofTask.newFile(path)

    override def closeFile(path: String): Unit = ofTask.closeFile(path)

    override def newRow(path: String, file: InternalRow): Unit = {
      var left = files.rows
      while (left > 0) {
        ofTask.newRow(path, file)
        left -= 1
      }
    }

    override def getFinalStats(commitTime: Long): WriteTaskStats = ofTask.getFinalStats(commitTime)
  }

  override def processStats(stats: Seq[WriteTaskStats], commitTime: Long): Unit =
    tracker.processStats(stats, commitTime)
}
