package org.apache.spark.sql.sparkgpu.scan

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.sparkgpu.fragment.{ExpressionWriter, Feeds}
import org.apache.spark.sql.sparkgpu.runtime.Feed
import org.apache.spark.sql.sparkgpu.shims.FileMetadata
import org.apache.spark.sql.types.StructField
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.util.SerializableConfiguration
import org.json4s.{JArray, JInt, JNull, JObject, JString, JValue}
import org.json4s.jackson.JsonMethods.compact

/** The partitions of Spark's `scan`, which itself reads only what the worker hands back. */
private[scan] final class SplitsRDD(
    @transient private val scan: FileSourceScanExec,
    inOneTask: Boolean)
    extends RDD[Seq[Feed]](scan.inputRDD.context, Nil) {

  private val reader = scan.inputRDD.asInstanceOf[FileScanRDD]
  private val readsColumns = scan.supportsColumnar
  private val fileSchema = scan.requiredSchema
  private val partitionSchema = scan.relation.partitionSchema
  private val metadata =
    scan.fileConstantMetadataColumns.map(a => StructField(a.name, a.dataType)).toList
  private val extractors = scan.relation.fileFormat.fileConstantMetadataExtractors

  // One partition of a local table may lie elsewhere. Local files are spared this broadcast.
  private val hadoopConf =
    if (reader.filePartitions.forall(_.files.forall(isLocal))) None
    else {
      val state = scan.relation.sparkSession.sessionState
      val conf = state.newHadoopConfWithOptions(scan.relation.options)
      Some(context.broadcast(new SerializableConfiguration(conf)))
    }

  override protected def getPartitions: Array[Partition] =
    if (inOneTask) Array(FilePartition(0, reader.filePartitions.flatMap(_.files).toArray))
    else reader.filePartitions.toArray

  override protected def getPreferredLocations(partition: Partition): Seq[String] =
    reader.preferredLocations(partition)

  override def compute(partition: Partition, task: TaskContext): Iterator[Seq[Feed]] = {
    val files = partition.asInstanceOf[FilePartition].files
    val ranges = hadoopConf.map(conf => new RangeReader(files, conf.value.value, task))
    task.addTaskCompletionListener[Unit](_ => ranges.foreach(_.close()))

    def reread(split: Int, start: Long, length: Long): Feed = {
      val part = Array(files(split).copy(start = start, length = length))
      def open() = reader.compute(FilePartition(partition.index, part), task)
      // A FileScanRDD passes its batches off as rows. The file's own columns come first.
      def batches() = open().asInstanceOf[Iterator[ColumnarBatch]]
      if (readsColumns) Feed.Columns(fileSchema, () => batches())
      else Feed.Rows(fileSchema, () => open())
    }

    val parameters = compact(JObject("splits" -> JArray(files.toList.map(json))))
    Feeds.one(Feed.Splits(parameters, ranges.get.read(_, _), reread))
  }

  private def isLocal(file: PartitionedFile): Boolean = file.urlEncodedPath.startsWith("file:")

  private def json(file: PartitionedFile): JValue = {
    val partition = partitionSchema.toList.zipWithIndex.map { case (field, ordinal) =>
      val row = file.partitionValues
      val value = if (row.isNullAt(ordinal)) null else row.get(ordinal, field.dataType)
      ExpressionWriter.literal(value, field.dataType)
    }
    val aboutFile = metadata.map { field =>
      ExpressionWriter.literal(FileMetadata.value(field, file, extractors), field.dataType)
    }
    JObject(
      "path" -> (if (isLocal(file)) JString(file.toPath.toUri.getPath) else JNull),
      "name" -> JString(file.urlEncodedPath),
      "modified" -> JInt(file.modificationTime),
      "start" -> JInt(file.start),
      "length" -> JInt(file.length),
      "size" -> JInt(file.fileSize),
      "constants" -> JArray(partition ++ aboutFile)
    )
  }
}
