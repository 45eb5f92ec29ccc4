package org.apache.spark.sql.sparkgpu.io.iceberg

import java.io.IOException

import scala.util.control.NonFatal

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader}
import org.apache.spark.sql.execution.datasources.v2.{BatchScanExec, DataSourceRDDPartition}
import org.apache.spark.sql.sparkgpu.fragment.TaskInputs
import org.apache.spark.sql.sparkgpu.io.Reflection.call
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.apache.spark.sql.sparkgpu.runtime.TaskInput.FileRange
import org.apache.spark.sql.types.LongType
import org.json4s._
import org.json4s.jackson.JsonMethods.compact

/**
 * Gives each task the splits that Iceberg has planned for it. The worker reads them, and Iceberg's
 * own reader takes the byte ranges that the worker hands back.
 */
private final class IcebergSplitsRDD(@transient private val scan: BatchScanExec)
    extends RDD[Seq[TaskInput]](scan.inputRDD.context, Nil) {
  import IcebergSplitsRDD._

  private val readers = scan.readerFactory
  private val readsColumns = scan.supportsColumnar
  private val schema = scan.schema.add("_pos", LongType)

  override protected def getPartitions: Array[Partition] = scan.inputRDD.partitions

  override protected def getPreferredLocations(partition: Partition): Seq[String] =
    plannedFor(partition).flatMap(_.preferredLocations())

  override def compute(partition: Partition, task: TaskContext): Iterator[Seq[TaskInput]] = {
    val splits = plannedFor(partition).flatMap(new IcebergPartition(_).splits).toVector

    def reread(split: Int, start: Long, length: Long): TaskInput = {
      val part = splits(split).part(start, length)
      if (!readsColumns) TaskInput.Rows(schema, () => drained(readers.createReader(part), task))
      else TaskInput.Columns(schema, () => drained(readers.createColumnarReader(part), task))
    }

    def fetch(now: Seq[FileRange], later: Seq[FileRange]) =
      now.iterator.flatMap(range => pieces(splits(range.split), range))

    val parameters = compact(JObject(JField("splits", JArray(splits.toList.map(json)))))
    TaskInputs.one(TaskInput.Splits(parameters, fetch, reread))
  }
}

private object IcebergSplitsRDD {
  private val PieceBytes = 16L << 20

  /** Spark adds a partition of another kind if pruning has left none. */
  private def plannedFor(partition: Partition): Seq[InputPartition] = partition match {
    case _: DataSourceRDDPartition =>
      call(partition, "inputPartitions").asInstanceOf[Seq[InputPartition]]
    case _ => Nil
  }

  private def json(split: IcebergPartition#Split): JValue = JObject(
    JField("path", split.localPath.fold[JValue](JNull)(JString(_))),
    JField("name", JString(split.location)),
    JField("modified", JInt(0)),
    JField("start", JInt(split.start)),
    JField("length", JInt(split.length)),
    JField("size", JInt(split.fileSize)),
    JField("constants", JArray(Nil)),
    JField("refused", split.refusal.fold[JValue](JNothing)(JString(_)))
  )

  private def pieces(split: IcebergPartition#Split, range: FileRange): Iterator[Array[Byte]] =
    (0L until range.size by PieceBytes).iterator.map { done =>
      val size = PieceBytes.min(range.size - done).toInt
      val bytes =
        try split.read(range.start + done, size)
        catch { case NonFatal(failure) => throw new IOException(failure) }
      if (bytes.length < size) throw new IOException(s"${split.location} ends early")
      bytes
    }

  private def drained[T](reader: PartitionReader[T], task: TaskContext): Iterator[T] = {
    var open = Option(reader)
    def close(): Boolean = {
      open.foreach(_.close())
      open = None
      false
    }
    task.addTaskCompletionListener[Unit](_ => close())
    Iterator
      .continually(open.exists(_.next()) || close())
      .takeWhile(identity)
      .map(_ => open.get.get())
  }
}
