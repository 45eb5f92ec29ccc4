package org.apache.spark.sql.sparkgpu.operators

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.sparkgpu.fragment._
import org.apache.spark.sql.sparkgpu.plan.FragmentWriter
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.json4s.JValue

/** A projection of some of its child's columns, and of `monotonically_increasing_id()`. */
case class GpuRowIdsExec(
    projectList: Seq[NamedExpression],
    child: SparkPlan,
    properties: PhysicalProperties)
    extends UnaryExecNode
    with GpuExec
    with HasPhysicalProperties {

  override def output: Seq[Attribute] = projectList.map(_.toAttribute)

  override def operator(writer: FragmentWriter): JValue = {
    val (ids, others) = projectList.partition(GpuRowIdsExec.isRowId)
    val kept = others.map(_.toAttribute).distinct
    val numbered = writer.unmetered("RowIds", kept :+ ids.head.toAttribute)(
      "child" -> writer.child(child),
      "slot" -> writer.nextSlot())
    writer.operator("Project", this)(
      "child" -> numbered,
      "expressions" -> writer.expressions(output))
  }

  /** Below a union or a `coalesce`, the child's partition is not the task's. */
  override protected def slotInputs: RDD[Seq[TaskInput]] =
    TaskInputs.of(child).mapPartitionsWithIndexInternal { (partition, inputs) =>
      inputs.map(_ :+ TaskInput.Parameters(s"""{"partition": $partition}"""))
    }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object GpuRowIdsExec extends Converter {
  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case project: ProjectExec if addsOnlyIds(project) =>
      Right(GpuRowIdsExec(project.projectList, project.child, PhysicalProperties.of(project)))
  }

  /** The ids are Spark's only where the device has its rows in Spark's partitions and order. */
  def canReplace(node: SparkPlan): Boolean = node match {
    case project: ProjectExec => addsOnlyIds(project) && isInFileOrder(project.child)
    case _ => false
  }

  def isRowId(column: NamedExpression): Boolean = column match {
    case Alias(_: MonotonicallyIncreasingID, _) => true
    case _ => false
  }

  private def addsOnlyIds(project: ProjectExec): Boolean =
    project.projectList.filterNot(_.isInstanceOf[Attribute]).map(isRowId) == Seq(true)

  private def isInFileOrder(node: SparkPlan): Boolean = node match {
    case _: ProjectExec | _: FilterExec => isInFileOrder(node.children.head)
    case _ => node.isInstanceOf[FileSourceScanExec]
  }
}
