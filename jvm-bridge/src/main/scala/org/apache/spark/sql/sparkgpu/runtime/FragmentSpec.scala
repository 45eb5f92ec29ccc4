package org.apache.spark.sql.sparkgpu.runtime

import java.nio.charset.StandardCharsets.UTF_8

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * What the tasks of one fragment have in common. Made on the driver.
 *
 * @param key
 *   never used for other JSON: a worker that knows the key does not ask for the JSON again
 * @param expressions
 *   by their ids in the JSON, unbound, so that Spark can raise the error of a failing row
 * @param metrics
 *   by operator id, then by name; a count that has no entry here is dropped
 * @param broadcasts
 *   the keys of the fragment's Broadcast operators, which the worker frees after the query
 */
final class FragmentSpec(
    val key: String,
    json: String,
    val expressions: Map[Int, Expression],
    val schema: StructType,
    val metrics: Map[Int, Map[String, SQLMetric]],
    val broadcasts: Seq[Long] = Nil
) extends Serializable {

  // Every task deserialises this, and Java reads bytes far faster than a long string.
  private[runtime] val jsonBytes: Array[Byte] = json.getBytes(UTF_8)
}

/** What one task gives to one slot of a fragment. `open` runs at most once, when first needed. */
sealed trait Feed

object Feed {

  /** The JSON for a Range. */
  final case class Parameters(json: String) extends Feed

  /**
   * The JSON for a Scan. `fetch(now, later)` gives the bytes of `now` or an IOException, and reads
   * `later` meanwhile. `reread(split, start, length)` is Spark's reader over part of a file.
   */
  final case class Splits(
      json: String,
      fetch: (Seq[FileRange], Seq[FileRange]) => Iterator[Array[Byte]],
      reread: (Int, Long, Long) => Feed)
      extends Feed

  /** Some bytes of the file of one of a Scan's splits. */
  final case class FileRange(split: Int, start: Long, size: Long)

  final case class Rows(schema: StructType, open: () => Iterator[InternalRow]) extends Feed

  /** A batch need last only until its iterator is next used, and is not closed. */
  final case class Columns(schema: StructType, open: () => Iterator[ColumnarBatch]) extends Feed

  /** Packed blocks, from a shuffle or a broadcast. */
  final case class Blocks(open: () => Iterator[Array[Byte]]) extends Feed
}
