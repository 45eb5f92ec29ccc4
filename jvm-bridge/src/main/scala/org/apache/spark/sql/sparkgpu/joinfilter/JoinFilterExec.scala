package org.apache.spark.sql.sparkgpu.joinfilter

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{BinaryExecNode, SparkPlan}

/**
 * May drop the rows of `left` whose `key` is not among the `sourceKey`s of `right`. Since `right`
 * is its child, adaptive execution holds the scan's stage back until the stages of `right` have
 * run, and runs those only once.
 */
case class JoinFilterExec(key: Expression, sourceKey: Expression, left: SparkPlan, right: SparkPlan)
    extends BinaryExecNode {

  override def output: Seq[Attribute] = left.output

  override def outputPartitioning: Partitioning = left.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = left.outputOrdering

  override protected def doExecute(): RDD[InternalRow] = left.execute()

  override protected def withNewChildrenInternal(
      newLeft: SparkPlan,
      newRight: SparkPlan): SparkPlan = copy(left = newLeft, right = newRight)
}

object JoinFilterExec {

  /** A filter changes no result, so one that the device does not run is not run at all. */
  def removed(plan: SparkPlan): SparkPlan = plan.transformUp { case filter: JoinFilterExec =>
    filter.left
  }
}
