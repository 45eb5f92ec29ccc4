package org.apache.spark.sql.sparkgpu.io

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.sparkgpu.fragment.TaskInputs
import org.apache.spark.sql.sparkgpu.plan.ExpressionWriter
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.apache.spark.sql.sparkgpu.shims.FileMetadata
import org.apache.spark.sql.types.StructField
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.util.SerializableConfiguration
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{LocalFileSystem, RawLocalFileSystem}
import org.json4s.{JArray, JField, JInt, JNull, JObject, JString, JValue}
import org.json4s.jackson.JsonMethods.compact

/**
 * Gives each task the file splits that Spark's `scan` would give it. The worker reads them, and
 * `scan` itself reads only the byte ranges that the worker hands back. `moreAbout` runs in the
 * task, and adds what only one format knows of a split.
 */
class SplitsRDD(
    @transient private val scan: FileSourceScanExec,
    @transient private val hadoop: Configuration,
    inOneTask: Boolean,
    moreAbout: PartitionedFile => List[JField] = _ => Nil)
    extends RDD[Seq[TaskInput]](scan.inputRDD.context, Nil) {

  private val reader = scan.inputRDD.asInstanceOf[FileScanRDD]
  private val readsColumns = scan.supportsColumnar
  private val fileSchema = scan.requiredSchema
  private val partitionSchema = scan.relation.partitionSchema
  private val metadata =
    scan.fileConstantMetadataColumns.map(a => StructField(a.name, a.dataType)).toList
  private val extractors =
    scan.relation.fileFormat.fileConstantMetadataExtractors ++ InputFileColumns.Extractors

  /** Whether `file:` names plain files, which the worker may open without Hadoop. */
  private val hasPlainLocalFiles =
    Option(hadoop.getTrimmed("fs.file.impl")).forall(SplitsRDD.PlainFileSystems)

  // Needed if any file is remote, as one partition of a local table may be.
  private val hadoopConf =
    if (reader.filePartitions.forall(_.files.forall(isLocal))) None
    else Some(context.broadcast(new SerializableConfiguration(hadoop)))

  override protected def getPartitions: Array[Partition] =
    if (inOneTask) Array(FilePartition(0, reader.filePartitions.flatMap(_.files).toArray))
    else reader.filePartitions.toArray

  override protected def getPreferredLocations(partition: Partition): Seq[String] =
    reader.preferredLocations(partition)

  override def compute(partition: Partition, task: TaskContext): Iterator[Seq[TaskInput]] =
    TaskInputs.one(splitsOf(partition, task))

  final protected def splitsOf(partition: Partition, task: TaskContext): TaskInput.Splits = {
    val files = partition.asInstanceOf[FilePartition].files
    val ranges = hadoopConf.map(conf => new RangeReader(files, conf.value.value, task))

    def reread(split: Int, start: Long, length: Long): TaskInput = {
      val part = Array(files(split).copy(start = start, length = length))
      def open() = reader.compute(FilePartition(partition.index, part), task)
      // A FileScanRDD passes its batches off as rows. The file's own columns come first.
      def batches() = open().asInstanceOf[Iterator[ColumnarBatch]]
      if (readsColumns) TaskInput.Columns(fileSchema, () => batches())
      else TaskInput.Rows(fileSchema, () => open())
    }

    val parameters = compact(JObject("splits" -> JArray(files.toList.map(json))))
    TaskInput.Splits(parameters, ranges.get.read(_, _), reread)
  }

  private def isLocal(file: PartitionedFile): Boolean =
    hasPlainLocalFiles && file.urlEncodedPath.startsWith("file:")

  private def json(file: PartitionedFile): JValue = {
    val partition = partitionSchema.toList.zipWithIndex.map { case (field, ordinal) =>
      val row = file.partitionValues
      val value = if (row.isNullAt(ordinal)) null else row.get(ordinal, field.dataType)
      ExpressionWriter.literal(value, field.dataType)
    }
    val aboutFile = metadata.map { field =>
      ExpressionWriter.literal(FileMetadata.value(field, file, extractors), field.dataType)
    }
    val common = List[JField](
      "path" -> (if (isLocal(file)) JString(file.toPath.toUri.getPath) else JNull),
      "name" -> JString(file.urlEncodedPath),
      "modified" -> JInt(file.modificationTime),
      "start" -> JInt(file.start),
      "length" -> JInt(file.length),
      "size" -> JInt(file.fileSize),
      "constants" -> JArray(partition ++ aboutFile)
    )
    JObject(common ++ moreAbout(file))
  }
}

object SplitsRDD {
  private[io] val PlainFileSystems =
    Set(classOf[LocalFileSystem].getName, classOf[RawLocalFileSystem].getName)
}
