package org.apache.spark.sql.sparkgpu.runtime

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.SparkException
import org.apache.spark.sql.catalyst.expressions.{AttributeReference, BoundReference, Literal}
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection

/** A kernel knows only that a row fails. Spark evaluates it again, and so words the error. */
private[runtime] object RowErrors {
  def raise(spec: FragmentSpec, segment: Segment, error: JsonNode, partition: Int): Nothing = {
    val id = error.get("expression").asInt
    val expression = spec.expressions.getOrElse(id, internal(s"the unknown expression $id"))
    val columnIds = Json.items(error.get("attributes")).map(_.asLong)
    val typeOf = expression.references.map(column => column.exprId.id -> column.dataType).toMap
    val types = columnIds.map(typeOf.getOrElse(_, internal(s"a column not in $expression")))

    val bound = expression.transform { case column: AttributeReference =>
      val ordinal = columnIds.indexOf(column.exprId.id)
      if (ordinal < 0) Literal(null, column.dataType)
      else BoundReference(ordinal, column.dataType, nullable = true)
    }
    val projection = UnsafeProjection.create(Seq(bound))
    projection.initialize(partition)
    val row = SharedVector.batch(segment, error, types).getRow(0)
    projection(row)
    val values = types.indices.map(i => if (row.isNullAt(i)) null else row.get(i, types(i)))
    internal(s"$expression, which Spark evaluates on (${values.mkString(", ")}) without error")
  }

  private def internal(subject: String): Nothing = throw new SparkException(
    s"Internal error in spark-gpu: the device reported a failure in $subject. " +
      "Set spark.gpu.enabled=false to run this query on Spark."
  )
}
