package org.apache.spark.sql.sparkgpu.expressions

import org.apache.spark.sql.catalyst.expressions.{Expression, Literal}
import org.apache.spark.sql.execution.metric.SQLMetric

/**
 * The expressions with which Delta Lake counts rows for a table's history. Each gives the value of
 * its first child, and adds one to its metric: always, or if its second child is true.
 */
object DeltaCounter {
  private val Package = "org.apache.spark.sql.delta.metric"

  /** The value, the condition and the metric. */
  def unapply(expression: Expression): Option[(Expression, Expression, SQLMetric)] =
    expression.getClass.getName match {
      case name if !name.startsWith(Package) => None
      case name =>
        (name.stripPrefix(Package), expression.productIterator.toList) match {
          case (".IncrementMetric", List(value: Expression, metric: SQLMetric)) =>
            Some((value, Literal.TrueLiteral, metric))
          case (
                ".ConditionalIncrementMetric",
                List(value: Expression, condition: Expression, metric: SQLMetric)) =>
            Some((value, condition, metric))
          case _ => None
        }
    }

  def isIn(expression: Expression): Boolean = expression.exists(unapply(_).nonEmpty)
}
