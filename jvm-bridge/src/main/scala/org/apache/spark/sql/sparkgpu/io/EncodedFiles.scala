package org.apache.spark.sql.sparkgpu.io

import java.io.OutputStream

import scala.jdk.CollectionConverters._
import scala.util.control.NonFatal

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.execution.datasources.DataSourceUtils
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * The files that the worker has encoded for a task. `next` returns a file's partition values and bucket, and
 * `copyTo` must then be called for its bytes. docs/internals/protocol.md describes the batches.
 */
private[io] final class EncodedFiles(batches: Iterator[ColumnarBatch], keyTypes: Seq[DataType])
    extends Iterator[InternalRow] {
  private val pieces = batches.flatMap(_.rowIterator.asScala).buffered
  private val keys = UnsafeProjection.create(keyTypes.toArray)
  private var refusal: Option[String] = None
  private var failure: Option[Throwable] = None

  /** The rows of the file that was last copied. */
  var rows = 0L

  override def hasNext: Boolean = {
    failure.foreach(throw _)
    pieces.hasNext
  }

  override def next(): InternalRow = {
    val opening = pieces.next()
    val isRefused = rowsAt(opening) > keyTypes.size && !opening.isNullAt(keyTypes.size)
    refusal = if (isRefused) Some(opening.getUTF8String(keyTypes.size).toString) else None
    keys(opening)
  }

  def copyTo(file: OutputStream): Unit = {
    refusal.foreach(format => throw DataSourceUtils.newRebaseExceptionInWrite(format))
    rows = 0
    while (fileGoesOn) {
      val piece = pieces.next()
      file.write(piece.getBinary(bytesAt(piece)))
      rows += piece.getLong(rowsAt(piece))
    }
  }

  private def rowsAt(piece: InternalRow) = piece.numFields - 2

  private def bytesAt(piece: InternalRow) = piece.numFields - 1

  /**
   * Defers an error of the query to `hasNext`. Thrown here, Spark would report it as a failure to
   * write the file.
   */
  private def fileGoesOn: Boolean =
    try pieces.hasNext && !pieces.head.isNullAt(bytesAt(pieces.head))
    catch {
      case NonFatal(thrown) =>
        failure = Some(thrown)
        false
    }
}
