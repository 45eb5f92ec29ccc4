package org.apache.spark.sql.sparkgpu.write

import java.io.OutputStream

import scala.jdk.CollectionConverters._
import scala.util.control.NonFatal

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.execution.datasources.DataSourceUtils
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * A task's files, each as a row of its partition values. `copyTo` must follow each `next`.
 * docs/protocol.md describes the batches.
 */
private[write] final class EncodedFiles(batches: Iterator[ColumnarBatch], keyTypes: Seq[DataType])
    extends Iterator[InternalRow] {
  private val (refusalAt, rowsAt, bytesAt) = (keyTypes.size, keyTypes.size + 1, keyTypes.size + 2)
  private val pieces = batches.flatMap(_.rowIterator.asScala).buffered
  private val partitionValues = UnsafeProjection.create(keyTypes.toArray)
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
    refusal = Option(opening.getUTF8String(refusalAt)).map(_.toString)
    partitionValues(opening)
  }

  def copyTo(file: OutputStream): Unit = {
    refusal.foreach(format => throw DataSourceUtils.newRebaseExceptionInWrite(format))
    rows = 0
    while (fileGoesOn) {
      val piece = pieces.next()
      file.write(piece.getBinary(bytesAt))
      rows += piece.getLong(rowsAt)
    }
  }

  /** The query's own errors wait for `hasNext`, or Spark would report them as errors of the file. */
  private def fileGoesOn: Boolean =
    try pieces.hasNext && !pieces.head.isNullAt(bytesAt)
    catch {
      case NonFatal(thrown) =>
        failure = Some(thrown)
        false
    }
}
