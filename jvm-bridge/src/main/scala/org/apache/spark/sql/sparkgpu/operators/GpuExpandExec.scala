package org.apache.spark.sql.sparkgpu.operators

import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, Expression}
import org.apache.spark.sql.execution.{ExpandExec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.sparkgpu.fragment.{FragmentWriter, GpuExec, HasLayout, Layout}
import org.apache.spark.sql.sparkgpu.planning.Converter
import org.json4s.{JArray, JValue}

/** Gives each row once for every projection. */
case class GpuExpandExec(
    projections: Seq[Seq[Expression]],
    output: Seq[Attribute],
    child: SparkPlan,
    layout: Layout)
    extends UnaryExecNode
    with GpuExec
    with HasLayout {

  override def producedAttributes: AttributeSet = outputSet -- child.outputSet

  /** The order follows the sizes of the batches. */
  override def reordersRows: Boolean = true

  override def operator(writer: FragmentWriter): JValue = writer.operator("Expand", this)(
    "child" -> writer.child(child),
    "projections" -> JArray(projections.map(writer.expressions).toList))

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object GpuExpandExec extends Converter {
  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case expand: ExpandExec =>
      Right(
        GpuExpandExec(expand.projections, expand.output, expand.child, Layout.unordered(expand)))
  }
}
