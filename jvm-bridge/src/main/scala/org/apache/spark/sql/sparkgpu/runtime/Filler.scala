package org.apache.spark.sql.sparkgpu.runtime

import scala.collection.mutable
import scala.util.control.NonFatal

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.{ColumnarArray, ColumnarBatch}
import org.apache.spark.unsafe.Platform

/** Moves a feed into its segment, a batch at a time. */
private[runtime] abstract class Filler(batchRows: Int) {
  protected val maxBytes: Long = (64L * batchRows).max(1L << 20).min(256L << 20)
  protected var rows = 0L
  private var failure: Option[Throwable] = None

  /** Delivers the rows before a failure first, since a LIMIT may never ask for more. */
  final def fill(): Map[String, Any] = {
    failure.foreach(throw _)
    rows = 0
    begin()
    var more = true
    try while (more && !isFull) more = append()
    catch { case NonFatal(thrown) if rows > 0 => failure = Some(thrown) }
    (if (rows > 0) describe() else Map.empty[String, Any]) + ("rows" -> rows) + ("last" -> !more)
  }

  protected def begin(): Unit

  protected def isFull: Boolean

  /** Adds some rows, or returns false at the end of the feed. */
  protected def append(): Boolean

  protected def describe(): Map[String, Any]
}

private[runtime] object Filler {
  def apply(feed: Feed, segment: Segment, batchRows: Int): Filler = feed match {
    case Feed.Rows(schema, open) => new RowFiller(schema, open(), segment, batchRows)
    case Feed.Columns(schema, open) => new ColumnFiller(schema, open(), segment, batchRows)
    case Feed.Blocks(open) => new BlockFiller(open(), segment, batchRows)
    case _: Feed.Parameters | _: Feed.Splits =>
      throw new IllegalArgumentException("Parameters have no batches.")
  }
}

private abstract class ArrowFiller(schema: StructType, segment: Segment, batchRows: Int)
    extends Filler(batchRows) {
  private val arena = new Arena(segment)
  private val types = schema.map(_.dataType)
  private val rowBytes = types.map(ColumnWriter.valueBytes(_, 1)).sum
  private val maxRows = (maxBytes / rowBytes.max(1)).min(batchRows).max(1).toInt
  protected val writers: Array[ColumnWriter] =
    types.map(ColumnWriter(_, arena, maxBytes / types.size)).toArray
  protected var capacity = 0

  // Batches start small, so that a tiny task or a LIMIT does not pay for a full one.
  override protected def begin(): Unit = {
    capacity = (8L * capacity).max(4096).min(maxRows).toInt
    arena.clear()
    writers.foreach(_.begin(capacity))
  }

  override protected def isFull: Boolean = rows == capacity || arena.variableBytes >= maxBytes

  override protected def describe(): Map[String, Any] =
    Map("types" -> types.map(_.typeName), "columns" -> writers.map(_.buffers(rows.toInt)))
}

private final class RowFiller(
    schema: StructType,
    source: Iterator[InternalRow],
    segment: Segment,
    batchRows: Int
) extends ArrowFiller(schema, segment, batchRows) {

  override protected def append(): Boolean = source.hasNext && {
    val row = source.next()
    var column = 0
    while (column < writers.length) {
      writers(column).write(rows.toInt, row, column)
      column += 1
    }
    rows += 1
    true
  }
}

private final class ColumnFiller(
    schema: StructType,
    source: Iterator[ColumnarBatch],
    segment: Segment,
    batchRows: Int
) extends ArrowFiller(schema, segment, batchRows) {
  private var columns = Array.empty[ColumnarArray]
  private var position = 0
  private var end = 0

  override protected def append(): Boolean = (position < end || nextBatch()) && {
    // Few rows at a time, so that long strings cannot overshoot the limit by much.
    val count = (end - position).min(capacity - rows.toInt).min(128)
    for (column <- writers.indices) copy(columns(column), writers(column), count)
    position += count
    rows += count
    true
  }

  private def copy(column: ColumnarArray, writer: ColumnWriter, count: Int): Unit = {
    val first = rows.toInt
    var i = 0
    while (i < count) {
      writer.write(first + i, column, position + i)
      i += 1
    }
  }

  private def nextBatch(): Boolean = source.hasNext && {
    val batch = source.next()
    position = 0
    end = batch.numRows
    columns = Array.tabulate(writers.length)(i => new ColumnarArray(batch.column(i), 0, end))
    true
  }
}

/** Joins blocks into a chunk. They go after a gap, at whose end the header is then written. */
private final class BlockFiller(source: Iterator[Array[Byte]], segment: Segment, batchRows: Int)
    extends Filler(batchRows) {
  private val MaxBlocks = 8190
  private val gap = headerBytes(MaxBlocks)
  private val starts = mutable.ArrayBuffer.empty[Long]
  private var end = gap

  override protected def begin(): Unit = {
    starts.clear()
    end = gap
  }

  override protected def isFull: Boolean =
    rows >= batchRows || end >= maxBytes || starts.size == MaxBlocks

  override protected def append(): Boolean = source.hasNext && {
    val block = source.next()
    val blockRows = if (block.isEmpty) 0 else Platform.getLong(block, Platform.BYTE_ARRAY_OFFSET)
    if (blockRows > 0) {
      segment.write(end, block)
      starts += end
      end += block.length
      rows += blockRows
    }
    true
  }

  override protected def describe(): Map[String, Any] = {
    val chunk = gap - headerBytes(starts.size)
    val header = starts.size.toLong +: (starts :+ end).map(_ - chunk)
    for (i <- header.indices) Platform.putLong(null, segment.address + chunk + 8L * i, header(i))
    Map("chunk" -> Seq(chunk, end - chunk))
  }

  private def headerBytes(blocks: Int): Long = (8L * (blocks + 2) + 15) & ~15L
}
