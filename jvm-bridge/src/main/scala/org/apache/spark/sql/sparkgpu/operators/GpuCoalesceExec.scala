package org.apache.spark.sql.sparkgpu.operators

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution.{CoalesceExec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.sparkgpu.fragment.{Fragments, GpuPackedExec, HasLayout, Layout}
import org.apache.spark.sql.sparkgpu.planning.Converter

case class GpuCoalesceExec(numPartitions: Int, child: SparkPlan, layout: Layout)
    extends UnaryExecNode
    with GpuPackedExec
    with HasLayout {

  override def output: Seq[Attribute] = child.output

  override protected def packedBlocks: RDD[Array[Byte]] = {
    val input = Fragments.counted(Fragments.blocks(child), longMetric("numOutputRows"))
    // An aggregate above counts on the single partition that was promised, rows or no rows.
    if (numPartitions == 1 && input.partitions.isEmpty) {
      sparkContext.parallelize(Seq.empty[Array[Byte]], 1)
    } else input.coalesce(numPartitions)
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object GpuCoalesceExec extends Converter {
  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case coalesce: CoalesceExec =>
      Right(GpuCoalesceExec(coalesce.numPartitions, coalesce.child, Layout.of(coalesce)))
  }
}
