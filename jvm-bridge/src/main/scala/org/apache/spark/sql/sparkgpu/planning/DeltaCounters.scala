package org.apache.spark.sql.sparkgpu.planning

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.Literal.{FalseLiteral, TrueLiteral}
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan}
import org.apache.spark.sql.sparkgpu.expressions.DeltaCounter
import org.apache.spark.sql.sparkgpu.operators.GpuCountExec

/**
 * Gives each of Delta Lake's counters a node of its own. MERGE hides them in the branches of a
 * CASE, so such a node counts the rows that would reach the branch. What is left of the filter or
 * the projection has no side effect, and can run on the device like any other.
 */
private[planning] object DeltaCounters {

  /** `counter` adds one for each row that meets `condition`. */
  private final case class Count(condition: Expression, counter: Expression)

  def pulledOut(node: SparkPlan): SparkPlan = node match {
    case _ if SupportCheck.isPlaced(node) => node
    case GpuCountExec.OnSpark(_, _) => node.mapChildren(pulledOut)
    case _: ProjectExec | _: FilterExec if node.expressions.exists(DeltaCounter.isIn) =>
      val rebuilt = node.mapChildren(pulledOut)
      split(rebuilt).getOrElse(rebuilt)
    case _ => node.mapChildren(pulledOut)
  }

  private def split(node: SparkPlan): Option[SparkPlan] = {
    val counts = node.expressions.flatMap(countsIn)
    val counters = node.expressions.flatMap(_.collect { case DeltaCounter(_, _, metric) => metric })
    val nodes = counts.scanLeft(node.children.head) { (rows, count) =>
      GpuCountExec.OnSpark(count.condition, count.counter, rows)
    }
    if (counts.size != counters.size || !nodes.tail.forall(SupportCheck.accepts)) None
    else {
      Some(node.mapExpressions(valueOf).withNewChildren(Seq(nodes.last))).map {
        case FilterExec(TrueLiteral, rows) => rows
        case rest => rest
      }
    }
  }

  /** Leaves out the counters inside any expression for which it cannot tell when they run. */
  private def countsIn(expression: Expression): Seq[Count] = expression match {
    case DeltaCounter(value, condition, _) => Count(condition, expression) +: countsIn(value)
    case _: Alias | _: Not => countsIn(expression.children.head)
    case If(test, yes, no) => branching(test, countsIn(yes), countsIn(no))
    case CaseWhen(branches, otherwise) =>
      branches.foldRight(otherwise.toSeq.flatMap(countsIn)) { case ((test, value), later) =>
        branching(test, countsIn(value), later)
      }
    case _ => Nil
  }

  private def branching(test: Expression, yes: Seq[Count], no: Seq[Count]): Seq[Count] =
    countsIn(test) ++
      yes.map(count => count.copy(condition = If(valueOf(test), count.condition, FalseLiteral))) ++
      no.map(count => count.copy(condition = If(valueOf(test), FalseLiteral, count.condition)))

  private def valueOf(expression: Expression): Expression =
    expression.transformUp { case DeltaCounter(value, _, _) => value }
}
