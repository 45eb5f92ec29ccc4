package org.apache.spark.sql.sparkgpu.planning

import org.apache.spark.sql.catalyst.plans.LeftExistence
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{AdaptiveSparkPlanHelper, QueryStageExec}
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.sparkgpu.GpuSettings
import org.apache.spark.sql.sparkgpu.joinfilter.JoinFilterExec
import org.apache.spark.sql.sparkgpu.operators.GpuJoinExec

/** How much data a query reads, and how much a part of it gives. */
object InputSize extends AdaptiveSparkPlanHelper {
  private val InLargeQuery = TreeNodeTag[Unit]("sparkgpu.inLargeQuery")
  private val Unknown = BigInt(Long.MaxValue)

  /**
   * The columnar rule sees one adaptive stage at a time. This rule sees the whole query, so that
   * the small tables of a large one go to the device too.
   */
  object MarkLarge extends Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = {
      val settings = GpuSettings(conf)
      if (settings.enabled && hasThreshold(settings) && !isSmall(plan, settings)) {
        (plan +: subqueriesAll(plan))
          .flatMap(collectLeaves)
          .foreach(_.setTagValue(InLargeQuery, ()))
      }
      plan
    }
  }

  def isSmall(plan: SparkPlan, settings: GpuSettings): Boolean = hasThreshold(settings) && {
    val leaves = collectLeaves(plan)
    leaves.forall(_.getTagValue(InLargeQuery).isEmpty) &&
    leaves.map(bytesRead).sum < settings(GpuSettings.MinInputBytes)
  }

  /**
   * A guess at the bytes that `plan` gives. Spark's own guess for a join is the product of its
   * sides, whereas most joins follow a foreign key and give as many rows as the larger side.
   */
  def estimate(plan: SparkPlan): BigInt = plan match {
    case stage: QueryStageExec if stage.isMaterialized => stage.getRuntimeStatistics.sizeInBytes
    case join: BaseJoinExec if LeftExistence.unapply(join.joinType).nonEmpty => estimate(join.left)
    case join: GpuJoinExec if LeftExistence.unapply(join.joinType).nonEmpty => estimate(join.left)
    case filter: JoinFilterExec => estimate(filter.left)
    case _: BaseJoinExec | _: GpuJoinExec => plan.children.map(estimate).max
    case _ if plan.children.nonEmpty => plan.children.map(estimate).sum
    case _ => plan.logicalLink.fold(Unknown)(_.stats.sizeInBytes)
  }

  private def hasThreshold(settings: GpuSettings): Boolean =
    settings(GpuSettings.MinInputBytes) > 0 && !settings.failOnFallback

  private def bytesRead(leaf: SparkPlan): BigInt =
    leaf.logicalLink.fold(Unknown)(_.collectLeaves().map(_.stats.sizeInBytes).sum)
}
