package org.apache.spark.sql.sparkgpu.planning

import org.apache.spark.SparkException
import org.apache.spark.internal.Logging
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive._
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.execution.command.{DataWritingCommandExec, ExecutedCommandExec}
import org.apache.spark.sql.execution.datasources.WriteFilesExec
import org.apache.spark.sql.execution.datasources.v2.V2CommandExec
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec
import org.apache.spark.sql.sparkgpu.GpuSettings
import org.apache.spark.sql.sparkgpu.fragment.GpuPlan

/** Records why operators stay on Spark. */
object Fallback extends Logging {
  private val Reason = TreeNodeTag[String]("sparkgpu.reason")

  /** Classes that some versions of Spark lack. */
  private val NewerPlumbing = Set("EmptyRelationExec", "OneRowRelationExec")

  def reason(node: SparkPlan): Option[String] =
    if (isSparkOperator(node) || node.getClass == classOf[WriteFilesExec]) node.getTagValue(Reason)
    else None

  def mark(node: SparkPlan, reason: String): SparkPlan = {
    node.setTagValue(Reason, reason)
    node
  }

  def markAll(plan: SparkPlan, reason: String): SparkPlan = {
    plan.foreach(mark(_, reason))
    plan
  }

  def report(plan: SparkPlan, fail: Boolean): Unit = {
    def messages(nodes: Seq[SparkPlan]) = nodes.flatMap { node =>
      reason(node).map(why => s"${node.nodeName.trim} stays on Spark: $why")
    }
    val all = plan.map(identity)
    val failures = messages(all.filter(isSparkOperator))
    if (fail && failures.nonEmpty) {
      throw new SparkException(s"${GpuSettings.Fallback} is fail, and ${failures.mkString("; ")}")
    }
    messages(all).foreach(logInfo(_))
  }

  /** False for nodes that only hand over rows which the JVM holds, or that run a command. */
  def isSparkOperator(node: SparkPlan): Boolean = node match {
    case _: GpuPlan => false
    case _: AdaptiveSparkPlanExec | _: QueryStageExec | _: AQEShuffleReadExec => false
    case _: ReusedExchangeExec | _: BaseSubqueryExec => false
    case _: ColumnarToRowExec | _: RowToColumnarExec => false
    case _: LocalTableScanExec | _: RDDScanExec | _: InMemoryTableScanExec => false
    case _: CollectLimitExec | _: CollectTailExec => false
    case _: ExecutedCommandExec | _: DataWritingCommandExec | _: WriteFilesExec => false
    case _: V2CommandExec | _: CommandResultExec => false
    case _ => !NewerPlumbing.contains(node.getClass.getSimpleName)
  }
}
