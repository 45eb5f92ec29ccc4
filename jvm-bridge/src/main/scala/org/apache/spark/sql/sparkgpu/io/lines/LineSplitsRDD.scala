package org.apache.spark.sql.sparkgpu.io.lines

import org.apache.hadoop.conf.Configuration
import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.sql.catalyst.{FileSourceOptions, InternalRow}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.sources.Filter
import org.apache.spark.sql.sparkgpu.io.SplitsRDD
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.apache.spark.sql.types.{StringType, StructType}
import org.apache.spark.unsafe.types.UTF8String
import org.apache.spark.util.SerializableConfiguration

/**
 * Gives each task two inputs: its splits, whose lines Spark finds if the worker cannot, and Spark's
 * parser for the lines that the worker refuses.
 */
private final class LineSplitsRDD(
    @transient private val scan: FileSourceScanExec,
    @transient private val hadoop: Configuration,
    inOneTask: Boolean,
    format: LineFormat)
    extends SplitsRDD(scan, hadoop, inOneTask) {
  import LineSplitsRDD._

  private val schema = scan.requiredSchema
  private val fileOptions = new FileSourceOptions(scan.relation.options)
  private val lineReader = readerOfLines(scan, hadoop, format.lineSeparator, fileOptions)

  // A filter can drop a malformed row before it fails, so the parser needs exactly Spark's filters.
  private val filters =
    scan.getClass.getMethod("pushedDownFilters").invoke(scan).asInstanceOf[Seq[Filter]].toList

  override def compute(partition: Partition, task: TaskContext): Iterator[Seq[TaskInput]] = {
    val files = partition.asInstanceOf[FilePartition].files
    val splits = splitsOf(partition, task)
    var rest = Iterator.empty: Iterator[Array[Byte]]

    // A very long line never goes to the worker. A null stands for it and for all that follow it.
    def lines(split: Int, start: Long, length: Long): TaskInput = TaskInput.Rows(
      Line,
      { () =>
        val part = Array(files(split).copy(start = start, length = length))
        val all = lineReader.compute(FilePartition(partition.index, part), task)
        val (short, others) = all.span(_.getUTF8String(0).numBytes <= LongestLine)
        short ++ {
          rest = others.map(_.getUTF8String(0).copy.getBytes)
          if (rest.hasNext) Iterator.single(InternalRow(null)) else Iterator.empty
        }
      }
    )

    // Only Spark's whole reader knows how it words an error, and whether it ignores that error.
    def failAsSpark(split: Int, failure: Throwable): Unit = {
      val whole = splits.reread(split, files(split).start, files(split).length)
      whole.asInstanceOf[TaskInput.Rows].open().foreach(_ => ())
      if (!fileOptions.ignoreCorruptFiles) throw failure
    }

    def parse(request: TaskInput.ParseRequest): TaskInput = ParsedRows.input(
      schema,
      request,
      format.parse(_, files(request.split), request.startsSplit, filters),
      () => rest,
      failAsSpark(request.split, _))

    Iterator.single(Seq(splits.copy(reread = lines), TaskInput.Parser(parse)))
  }
}

private object LineSplitsRDD {
  private val Line = new StructType().add("line", StringType)

  /** The kernels' LONGEST_LINE. tests/io/lines/test_chunks.py keeps the two equal. */
  private val LongestLine = 1000000

  private def readerOfLines(
      scan: FileSourceScanExec,
      hadoop: Configuration,
      separator: Option[Array[Byte]],
      options: FileSourceOptions): FileScanRDD = {
    val session = scan.relation.sparkSession
    val conf = session.sparkContext.broadcast(new SerializableConfiguration(hadoop))
    val read = (file: PartitionedFile) => {
      val lines = new HadoopFileLinesReader(file, separator, conf.value.value)
      TaskContext.get().addTaskCompletionListener[Unit](_ => lines.close())
      lines.map(line => InternalRow(UTF8String.fromBytes(line.getBytes, 0, line.getLength)))
    }
    new FileScanRDD(session, read, Nil, Line, options = options)
  }
}
