package org.apache.spark.sql.sparkgpu.scan

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.datasources.{FilePartition, FileScanRDD, PartitionedFile}
import org.apache.spark.sql.sparkgpu.fragment.{ExpressionWriter, Feeds}
import org.apache.spark.sql.sparkgpu.runtime.Feed
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.json4s.{JArray, JInt, JNull, JObject, JString, JValue}
import org.json4s.jackson.JsonMethods.compact

/** The partitions of Spark's `reader`, which itself reads only what the worker hands back. */
private[scan] final class SplitsRDD(
    reader: FileScanRDD,
    schema: StructType,
    partitionSchema: StructType,
    readsColumns: Boolean,
    inOneTask: Boolean)
    extends RDD[Seq[Feed]](reader.context, Nil) {

  override protected def getPartitions: Array[Partition] =
    if (inOneTask) Array(FilePartition(0, reader.filePartitions.flatMap(_.files).toArray))
    else reader.filePartitions.toArray

  override def compute(partition: Partition, context: TaskContext): Iterator[Seq[Feed]] = {
    val files = partition.asInstanceOf[FilePartition].files
    def reread(split: Int, start: Long, length: Long): Feed = {
      val part = Array(files(split).copy(start = start, length = length))
      def open() = reader.compute(FilePartition(partition.index, part), context)
      // A FileScanRDD passes its batches off as rows.
      if (readsColumns) Feed.Columns(schema, () => open().asInstanceOf[Iterator[ColumnarBatch]])
      else Feed.Rows(schema, () => open())
    }
    Feeds.one(Feed.Splits(compact(JObject("splits" -> JArray(files.toList.map(json)))), reread))
  }

  private def json(file: PartitionedFile): JValue = {
    val values = partitionSchema.toList.zipWithIndex.map { case (field, ordinal) =>
      val row = file.partitionValues
      val value = if (row.isNullAt(ordinal)) null else row.get(ordinal, field.dataType)
      ExpressionWriter.literal(value, field.dataType)
    }
    // One partition of a local table may lie elsewhere.
    val path = file.toPath
    JObject(
      "path" -> (if (ScanSupport.isLocal(path)) JString(path.toUri.getPath) else JNull),
      "start" -> JInt(file.start),
      "length" -> JInt(file.length),
      "size" -> JInt(file.fileSize),
      "partition" -> JArray(values)
    )
  }
}
