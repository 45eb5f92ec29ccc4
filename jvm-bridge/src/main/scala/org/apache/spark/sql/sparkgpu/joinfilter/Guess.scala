package org.apache.spark.sql.sparkgpu.joinfilter

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.{InnerLike, LeftSemi, RightOuter}
import org.apache.spark.sql.execution.{FileSourceScanExec, FilterExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.joins.BaseJoinExec

/**
 * What a plan's shape says of its rows. It ignores what stages have measured, so that each round
 * of adaptive planning chooses the same filters.
 *
 * @param bytes
 *   of the files that its rows come from
 * @param kept
 *   the share of those rows that its conditions let through
 * @param nodes
 *   in the plan, with those in its stages
 */
private[joinfilter] final case class Guess(bytes: Double, kept: Double, nodes: Int) {
  def size: Double = bytes * kept

  def isSelective: Boolean = kept <= 0.5
}

private[joinfilter] object Guess {
  private val RowsInGroup = 4

  def of(plan: SparkPlan): Guess = plan match {
    // A stage's canonical form is its plan as Spark made it.
    case stage: QueryStageExec => of(stage.canonicalized)
    case scan: FileSourceScanExec =>
      Guess(scan.relation.sizeInBytes.toDouble, scan.partitionFilters.map(share).product, 1)
    case _ =>
      val inputs = plan.children.map(of)
      val all = Guess(inputs.map(_.bytes).sum, 1, inputs.map(_.nodes).sum + 1)
      def like(input: Guess, kept: Double = 1) = Guess(input.bytes, input.kept * kept, all.nodes)
      plan match {
        case FilterExec(condition, _) => like(inputs.head, share(condition))
        case _: JoinFilterExec => like(inputs.head, inputs.last.kept)
        case join: BaseJoinExec =>
          join.joinType match {
            case _: InnerLike =>
              Guess(inputs.map(_.bytes).max, inputs.map(_.kept).product, all.nodes)
            case LeftSemi => like(inputs.head, inputs.last.kept)
            case RightOuter => like(inputs.last)
            case _ => like(inputs.head)
          }
        case last: BaseAggregateExec if last.requiredChildDistributionExpressions.nonEmpty =>
          like(inputs.head).copy(bytes = inputs.head.bytes / RowsInGroup)
        case _ => if (inputs.size == 1) like(inputs.head) else all
      }
  }

  private def share(condition: Expression): Double = condition match {
    case And(one, other) => share(one) * share(other)
    case Or(one, other) => (share(one) + share(other)).min(1)
    case _: IsNotNull | _: Not | _: DynamicPruningExpression | _: BloomFilterMightContain => 1
    case _: EqualTo | _: EqualNullSafe => 0.1
    case _: BinaryComparison => 0.5
    case _ => 0.2
  }
}
