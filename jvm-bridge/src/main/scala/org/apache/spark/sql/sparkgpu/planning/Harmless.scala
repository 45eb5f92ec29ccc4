package org.apache.spark.sql.sparkgpu.planning

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeExec, ShuffleExchangeExec}
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.sparkgpu.joinfilter.JoinFilterExec
import org.apache.spark.sql.types._

/** What neither fails nor notices when rows are kept from it, or are given to it twice. */
private[sparkgpu] object Harmless {

  def apply(node: SparkPlan): Boolean = node match {
    case _: JoinFilterExec | _: AQEShuffleReadExec | _: BroadcastExchangeExec => true
    case shuffle: ShuffleExchangeExec =>
      shuffle.outputPartitioning match {
        case keys: Expression => keys.children.forall(apply)
        case _ => false
      }
    case _: ProjectExec | _: FilterExec | _: SortExec => node.expressions.forall(apply)
    case join: BaseJoinExec => (join.leftKeys ++ join.rightKeys ++ join.condition).forall(apply)
    case aggregate: BaseAggregateExec =>
      (aggregate.groupingExpressions ++ aggregate.aggregateExpressions ++
        aggregate.resultExpressions).forall(apply)
    case _ => false
  }

  def apply(expression: Expression): Boolean = !expression.exists(mayFail)

  private def mayFail(expression: Expression): Boolean = expression match {
    case _: Attribute | _: Literal | _: Alias | _: SortOrder | _: ExecSubqueryExpression => false
    case _: BinaryComparison | _: And | _: Or | _: Not | _: In | _: InSet => false
    case _: IsNull | _: IsNotNull | _: Coalesce | _: If | _: CaseWhen => false
    case _: StartsWith | _: EndsWith | _: Contains | _: Substring | _: UnscaledValue => false
    case _: AggregateExpression | _: Count | _: Min | _: Max => false
    case _: Sum | _: Average => !hasRoomToSum(expression.children.head)
    case _: Add | _: Subtract | _: Multiply => !isExactDecimal(expression.dataType)
    case total: MakeDecimal => !total.child.isInstanceOf[Attribute]
    case cast: Cast =>
      !cast.dataType
        .isInstanceOf[NumericType] || !Cast.canUpCast(cast.child.dataType, cast.dataType)
    case _ => true
  }

  /** An overflow would take billions of the largest values in one group. */
  private def hasRoomToSum(addend: Expression): Boolean = addend.dataType match {
    case decimal: DecimalType => decimal.precision + 10 <= DecimalType.MAX_PRECISION
    case LongType => addend.isInstanceOf[UnscaledValue]
    case other => other.isInstanceOf[NumericType]
  }

  /** Spark gives a result all the digits that it can need, until they pass the most. */
  private def isExactDecimal(result: DataType): Boolean = result match {
    case decimal: DecimalType => decimal.precision < DecimalType.MAX_PRECISION
    case _ => false
  }
}
