package org.apache.spark.sql.sparkgpu.io.orc

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.sparkgpu.io.PushedFilters.{isConstant, isStored}

/**
 * The parts of filters that ORC's library may test against statistics, and get wrong. The worker's
 * io/orc/pushdown.py looks for the values on which it would.
 */
private[orc] object PushedTests {
  def apply(filters: Seq[Expression]): Seq[Expression] =
    filters.flatMap(within(_, isNegated = false))

  private def within(condition: Expression, isNegated: Boolean): Seq[Expression] = condition match {
    case _: And | _: Or => condition.children.flatMap(within(_, isNegated))
    case Not(child) => within(child, !isNegated)
    case _: IsNotNull if !isNegated => Nil
    case _: BinaryComparison | _: In | _: InSet | _: IsNull | _: IsNotNull =>
      condition.children.filterNot(isConstant) match {
        case Seq(subject) if isStored(subject) => Seq(condition)
        case _ => Nil
      }
    case _ => Nil
  }
}
