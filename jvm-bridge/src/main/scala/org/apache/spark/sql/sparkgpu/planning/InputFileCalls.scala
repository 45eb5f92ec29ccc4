package org.apache.spark.sql.sparkgpu.planning

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.BuildLeft
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.joins.{BaseJoinExec, BroadcastHashJoinExec}
import org.apache.spark.sql.execution.python.EvalPythonExec
import org.apache.spark.sql.sparkgpu.expressions.SafeToReorder
import org.apache.spark.sql.sparkgpu.io.InputFileColumns

/**
 * Replaces `input_file_name()` and its kin with columns that come up from the scan. Spark answers
 * these calls with the file that its thread is reading. That is the row's own file only if every
 * node in between passes rows on one at a time, so a call above any other node is left as it is.
 */
private[planning] object InputFileCalls {
  def asColumns(plan: SparkPlan): SparkPlan = rewrite(plan, dropsAbove = false)

  private def rewrite(node: SparkPlan, dropsAbove: Boolean): SparkPlan =
    if (SupportCheck.isPlaced(node) || InputFileColumns.areAddedBy(node)) node
    else {
      val drops = node match {
        case _: FilterExec | _: BaseJoinExec => true
        case _ => dropsAbove && node.isInstanceOf[ProjectExec]
      }
      val rebuilt = node.mapChildren(rewrite(_, drops))
      val calls = callsIn(node.expressions)
      rebuilt match {
        case _: ProjectExec | _: FilterExec | _: GenerateExec | _: EvalPythonExec
            if calls.nonEmpty =>
          carrying(rebuilt.children.head, calls).fold(rebuilt) { case (child, columns) =>
            val reading = rebuilt.withNewChildren(Seq(child)).transformExpressions {
              case call if InputFileColumns.isCall(call) => columns(calls.indexOf(call))
            }
            if (reading.output.size > node.output.size) ProjectExec(node.output, reading)
            else if (dropsAbove) eager(node, reading)
            else reading
          }
        case _ => rebuilt
      }
    }

  private def callsIn(expressions: Seq[Expression]): Seq[Expression] =
    expressions.flatMap(_.collect { case call if InputFileColumns.isCall(call) => call }).distinct

  /**
   * Spark computes a column with such a call for every row, and so fails even on a row that is
   * dropped later. A filter that reads the column and keeps every row has the same effect.
   */
  private def eager(before: SparkPlan, after: SparkPlan): SparkPlan = (before, after) match {
    case (original: ProjectExec, project: ProjectExec) if LazyColumns.isLazy(project) =>
      val tests = original.projectList.zip(project.projectList).collect {
        case (old, column) if old != column && !SafeToReorder(column) =>
          Or(IsNull(column.toAttribute), IsNotNull(column.toAttribute)): Expression
      }
      tests.reduceOption(And).fold(after)(FilterExec(_, after))
    case _ => after
  }

  /** `node` with a column for each call among its output, and those columns. */
  private def carrying(
      node: SparkPlan,
      calls: Seq[Expression]): Option[(SparkPlan, Seq[Attribute])] = {
    def through(child: SparkPlan)(rebuild: (SparkPlan, Seq[Attribute]) => SparkPlan) =
      carrying(child, calls).map { case (rows, columns) =>
        val rebuilt = rebuild(rows, columns)
        rebuilt.copyTagsFrom(node)
        (rebuilt, columns)
      }

    node match {
      case scan: FileSourceScanExec => carrying(InputFileColumns.above(scan), calls)
      case _ if InputFileColumns.areAddedBy(node) =>
        Some((node, calls.map(InputFileColumns.columnFor(_, node))))
      case ProjectExec(list, child) =>
        through(child) { (rows, columns) =>
          ProjectExec(list ++ columns.filterNot(node.outputSet.contains), rows)
        }
      case generate: GenerateExec =>
        through(generate.child) { (rows, columns) =>
          val kept = (generate.requiredChildOutput ++ columns).distinct
          generate.copy(requiredChildOutput = kept, child = rows)
        }
      case _: FilterExec | _: LocalLimitExec | _: CoalesceExec | _: SampleExec =>
        through(node.children.head)((rows, _) => node.withNewChildren(Seq(rows)))
      case join: BroadcastHashJoinExec =>
        val streamed = if (join.buildSide == BuildLeft) 1 else 0
        through(join.children(streamed)) { (rows, _) =>
          join.withNewChildren(join.children.updated(streamed, rows))
        }
      case union: UnionExec => carryingInEach(union, calls)
      case _ => None
    }
  }

  /** A union matches columns by position, so each of its children gets the new ones last. */
  private def carryingInEach(union: UnionExec, calls: Seq[Expression]) = {
    val children = union.children.flatMap { child =>
      carrying(child, calls).map { case (rows, columns) =>
        ProjectExec(child.output ++ columns.map(column => Alias(column, column.name)()), rows)
      }
    }
    Some(children).filter(_.size == union.children.size).map { all =>
      val wider = union.withNewChildren(all)
      (wider, wider.output.takeRight(calls.size))
    }
  }
}
