package org.apache.spark.sql.sparkgpu.expressions

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.MetadataBuilder

/**
 * A call of `from_csv` in two steps. An operator first attempts to parse every row, and gives null
 * where the call fails. The call's own place then takes that result, or raises the error. So a row
 * fails only if Spark would have evaluated the call on it.
 */
object FromCsv {
  private val Mark = new MetadataBuilder().putNull("sparkgpu.attempt").build()

  def attempt(call: CsvToStructs): Alias =
    Alias(TryEval(call), "parsed")(explicitMetadata = Some(Mark))

  def apply(attempt: Attribute, call: CsvToStructs): Expression = Coalesce(Seq(attempt, call))

  def unapply(expression: Expression): Option[(Attribute, CsvToStructs)] = expression match {
    case Coalesce(Seq(attempt: Attribute, call: CsvToStructs)) if attempt.metadata == Mark =>
      Some(attempt -> call)
    case _ => None
  }
}
