package org.apache.spark.sql.sparkgpu.operators

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, If, SortOrder}
import org.apache.spark.sql.catalyst.expressions.Literal.TrueLiteral
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{FilterExec, LeafExecNode, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.sparkgpu.expressions.DeltaCounter
import org.apache.spark.sql.sparkgpu.fragment.{Converter, GpuExec, TaskInputs}
import org.apache.spark.sql.sparkgpu.plan.{FragmentNode, FragmentWriter}
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.json4s.{JNothing, JValue}

/** Passes every row on, and adds those that meet the condition to a metric of Delta Lake's. */
case class GpuCountExec(condition: Expression, counter: SQLMetric, child: SparkPlan)
    extends UnaryExecNode
    with GpuExec {

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override def operator(writer: FragmentWriter): JValue = writer.operator("Count", this)(
    "child" -> writer.child(child),
    "condition" -> writer.expression(condition),
    "counter" -> writer.metricsId(GpuCountExec.Holder(counter)))

  override protected def slotInputs: RDD[Seq[TaskInput]] = TaskInputs.readOnce(TaskInputs.of(child))

  override protected def stringArgs: Iterator[Any] = counter.name.iterator ++ Iterator(condition)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object GpuCountExec extends Converter {
  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case filter @ OnSpark(condition, counter) =>
      Right(GpuCountExec(condition, counter, filter.children.head))
  }

  /** The same work as a filter of Spark's, which keeps every row. */
  object OnSpark {

    /** `counter` is one of Delta's expressions. Its own children are dropped. */
    def apply(condition: Expression, counter: Expression, child: SparkPlan): SparkPlan =
      FilterExec(If(condition, counter.mapChildren(_ => TrueLiteral), TrueLiteral), child)

    def unapply(node: SparkPlan): Option[(Expression, SQLMetric)] = node match {
      case FilterExec(If(condition, DeltaCounter(TrueLiteral, TrueLiteral, metric), TrueLiteral), _)
          if condition.deterministic =>
        Some((condition, metric))
      case _ => None
    }
  }

  /**
   * Receives the count. It is no part of the plan, whose metrics Spark resets before each action,
   * whereas Delta's add up over all the queries of a command.
   */
  private final case class Holder(counter: SQLMetric) extends LeafExecNode with FragmentNode {
    override lazy val metrics: Map[String, SQLMetric] = Map(("numOutputRows", counter))

    override def output: Seq[Attribute] = Nil

    override def operator(writer: FragmentWriter): JValue = JNothing

    override protected def doExecute(): RDD[InternalRow] =
      throw new IllegalStateException("a metric's holder is never executed")
  }
}
