package org.apache.spark.sql.sparkgpu.runtime

import org.apache.spark.sql.vectorized.ColumnarBatch

/** Runs a fragment in a task. `feeds(i)` belongs to slot i. Nothing starts before `hasNext`. */
object FragmentRun {

  /** For format `arrow`. A batch lasts until the iterator is next used. */
  def batches(spec: FragmentSpec, feeds: Seq[Feed]): Iterator[ColumnarBatch] = ???

  /** For format `packed`: each block that has rows, with its partition. */
  def blocks(spec: FragmentSpec, feeds: Seq[Feed]): Iterator[(Int, Array[Byte])] = ???
}
