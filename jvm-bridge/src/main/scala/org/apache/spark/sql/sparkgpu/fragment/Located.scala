package org.apache.spark.sql.sparkgpu.fragment

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, ExprCode}
import org.apache.spark.sql.catalyst.trees.{CurrentOrigin, Origin}
import org.apache.spark.sql.types.DataType

/**
 * Takes a node's place in the SQL text to the executors, for its error message. Serialising drops
 * that place, and of the nodes that quote it only the divisions of intervals keep no copy.
 */
private[fragment] final case class Located(child: Expression, place: Origin)
    extends UnaryExpression {

  private def restored: Expression = CurrentOrigin.withOrigin(place) {
    child match {
      case division: DivideDTInterval => division.copy()
      case division: DivideYMInterval => division.copy()
      case other => other
    }
  }

  override def dataType: DataType = child.dataType

  override def eval(input: InternalRow): Any = restored.eval(input)

  override protected def doGenCode(context: CodegenContext, result: ExprCode): ExprCode =
    restored.genCode(context)

  override protected def withNewChildInternal(newChild: Expression): Expression =
    copy(child = newChild)
}

private[fragment] object Located {
  def within(expression: Expression): Expression = expression.transformUp {
    case division @ (_: DivideDTInterval | _: DivideYMInterval) =>
      Located(division, division.origin)
  }
}
