package org.apache.spark.sql.sparkgpu.io.lines

import scala.util.control.NonFatal

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{GenericInternalRow, JoinedRow, UnsafeProjection}
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.apache.spark.sql.types.{BooleanType, LongType, StructType}
import org.apache.spark.util.NextIterator

/**
 * The answer to a `ParseRequest`: Spark's rows, each with the number of its line. A line that fails
 * gives a last row that says so, and the worker can then deliver its own rows before that line.
 */
private[sparkgpu] object ParsedRows {

  /**
   * @param rest
   *   the lines that a null stands for
   * @param fail
   *   throws the error of a line, unless Spark ignores that error
   */
  def input(
      schema: StructType,
      request: TaskInput.ParseRequest,
      parse: Iterator[Array[Byte]] => Iterator[InternalRow],
      rest: () => Iterator[Array[Byte]],
      fail: Throwable => Unit): TaskInput = {
    val rows = new NextIterator[InternalRow] {
      private var number = request.firstNumber
      private var failure: Option[Throwable] = None
      // A partial result can hold a value of the wrong type, on which this fails as in Spark.
      private val checked = UnsafeProjection.create(schema)
      private lazy val parsed = parse(request.lines.iterator.zipWithIndex.flatMap {
        case (line, at) =>
          number = request.firstNumber + at
          if (line == null) rest() else Iterator.single(line)
      })

      override protected def getNext(): InternalRow = {
        failure.foreach(fail)
        try {
          finished = failure.nonEmpty || !parsed.hasNext
          if (finished) null else numbered(checked(parsed.next()))
        } catch {
          case NonFatal(thrown) =>
            failure = Some(thrown)
            numbered(new GenericInternalRow(schema.size))
        }
      }

      override protected def close(): Unit = ()

      private def numbered(row: InternalRow) =
        new JoinedRow(row, InternalRow(number, failure.nonEmpty))
    }
    TaskInput.Rows(schema.add("line", LongType).add("failed", BooleanType), () => rows)
  }
}
