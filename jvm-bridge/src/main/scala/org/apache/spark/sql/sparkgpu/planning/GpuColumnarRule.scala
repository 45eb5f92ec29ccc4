package org.apache.spark.sql.sparkgpu.planning

import scala.util.control.NonFatal

import org.apache.spark.SparkEnv
import org.apache.spark.internal.Logging
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.sparkgpu.{GpuSettings, HostMemory}
import org.apache.spark.sql.sparkgpu.fragment.GpuPlan
import org.apache.spark.sql.sparkgpu.joinfilter.JoinFilterExec

/**
 * Where the plugin changes plans. Adaptive rules match Spark's own classes, so this runs after
 * them: once for each query stage, or for the whole plan where adaptive execution is off.
 */
object GpuColumnarRule extends ColumnarRule with Logging {
  override def preColumnarTransitions: Rule[SparkPlan] = PlaceOnDevice

  override def postColumnarTransitions: Rule[SparkPlan] = RemoveTransitions

  private object PlaceOnDevice extends Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = {
      val settings = GpuSettings(conf)
      if (!settings.enabled) ExplainOnly(JoinFilterExec.removed(plan))
      else {
        val placed = place(plan, settings)
        Fallback.report(placed, settings.failOnFallback)
        placed
      }
    }
  }

  /** A copy of the plan with Gpu nodes in it, and a reason on each other operator. */
  private[planning] def place(plan: SparkPlan, settings: GpuSettings): SparkPlan =
    JoinFilterExec.removed(placeOrGiveReason(plan, settings))

  private def placeOrGiveReason(plan: SparkPlan, settings: GpuSettings): SparkPlan =
    try {
      if (plan.exists(_.logicalLink.exists(_.isStreaming))) {
        Fallback.markAll(plan, "streaming queries are not supported")
      } else if (InputSize.isSmall(plan, settings)) {
        Fallback.markAll(plan, s"the query reads less than ${GpuSettings.MinInputBytes}")
      } else {
        HostMemory
          .reasonAgainst(SparkEnv.get.conf)
          .fold(Placement(PruningBroadcasts.share(plan)))(Fallback.markAll(plan, _))
      }
    } catch {
      case error @ (NonFatal(_) | _: LinkageError | _: StackOverflowError) =>
        logWarning("spark-gpu could not plan a query, which therefore stays on Spark.", error)
        Fallback.markAll(plan, s"planning failed with $error")
    }

  /** A Gpu node takes its child's rows or columns as they come. */
  private object RemoveTransitions extends Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = plan.transformUp { case gpu: GpuPlan =>
      gpu.mapChildren(withoutTransitions)
    }

    private def withoutTransitions(plan: SparkPlan): SparkPlan = plan match {
      case RowToColumnarExec(child) => withoutTransitions(child)
      case ColumnarToRowExec(child) => withoutTransitions(child)
      case _ => plan
    }
  }
}
