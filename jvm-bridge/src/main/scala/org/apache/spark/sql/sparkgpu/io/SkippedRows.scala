package org.apache.spark.sql.sparkgpu.io

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.{FileSourceScanExec, FilterExec, ProjectExec, SparkPlan}

/**
 * Keeps a scan on Spark if a filter would notice which rows it skips. In `rand(7) < 0.5 AND kind =
 * 'a'`, each row that the reader returns draws a random number. The answer thus depends on the data
 * that the reader skips by `kind`, which only Spark's reader knows.
 */
object SkippedRows extends PredicateHelper {

  /** By node id, the scans that must stay on Spark. */
  def reasons(plan: SparkPlan): Map[Int, String] = drawingNumbers(plan) ++ failingUnseen(plan)

  /**
   * The worker watches for conditions that fail on skipped rows, but only among the scan's own
   * filters. Those lack any that names a partition column or the input file, and before Spark 4 a
   * subquery.
   */
  private def failingUnseen(plan: SparkPlan): Map[Int, String] = plan.collect {
    case Filtered(scan, conditions) if hasUnseenRisk(scan, conditions) =>
      scan.id -> "a filter may fail on rows that Spark's reader skips"
  }.toMap

  private def hasUnseenRisk(scan: FileSourceScanExec, conditions: Seq[Expression]): Boolean = {
    def hasSubquery(condition: Expression) = condition.exists(_.isInstanceOf[PlanExpression[_]])
    val partitionColumns = scan.relation.partitionSchema.fieldNames.toSet
    val aboutFile = if (scan.dataFilters.isEmpty) Nil else InputFileColumns.Extractors.keys
    val unseen = partitionColumns ++ aboutFile
    val seesSubqueries = scan.dataFilters.exists(hasSubquery)
    new PushedFilters(conditions).risky.exists { condition =>
      condition.references.exists(column => unseen(column.name)) ||
      (hasSubquery(condition) && !seesSubqueries)
    }
  }

  /** A scan, and the conditions of the filters directly above it. */
  private object Filtered {
    def unapply(node: SparkPlan): Option[(FileSourceScanExec, Seq[Expression])] = node match {
      case FilterExec(condition, child) =>
        unapply(child).map { case (scan, below) => (scan, below :+ condition) }
      case ProjectExec(_, child) => unapply(child)
      case scan: FileSourceScanExec => Some((scan, Nil))
      case _ => None
    }
  }

  private def drawingNumbers(plan: SparkPlan): Map[Int, String] = plan
    .flatMap {
      case FilterExec(condition, child) if !condition.deterministic => skippingScan(child, Nil)
      case _ => None
    }
    .map(_.id -> "a filter that is not deterministic would see rows that Spark's reader skips")
    .toMap

  /** The scan below `node`, unless the filters in between drop every row that it might skip. */
  private def skippingScan(node: SparkPlan, applied: Seq[Expression]): Option[SparkPlan] =
    node match {
      case FilterExec(condition, child) =>
        skippingScan(child, applied ++ splitConjunctivePredicates(condition))
      // Spark builds `_metadata` between a scan and its filter.
      case ProjectExec(_, child) => skippingScan(child, applied)
      case scan: FileSourceScanExec =>
        Some(scan).filterNot(_.dataFilters.forall(ExpressionSet(applied).contains))
      case _ => None
    }
}
