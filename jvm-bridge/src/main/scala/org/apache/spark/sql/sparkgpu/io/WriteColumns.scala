package org.apache.spark.sql.sparkgpu.io

import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression}
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.WriteJobDescription
import org.apache.spark.sql.sparkgpu.plan.{FragmentSpec, FragmentWriter}
import org.apache.spark.sql.types.{BinaryType, LongType}
import org.json4s.JValue

/** A write job's columns, as those of the plan that gives its rows. */
final class WriteColumns(job: WriteJobDescription, child: SparkPlan) {
  val data: Seq[Attribute] = job.dataColumns.map(ofChild)

  /**
   * The fragment that encodes `values` as `files` says. A new file starts when the keys change: the
   * partition columns and the bucket. A refusal is a key too, so that a refused row starts a file of
   * its own, where `EncodedFiles` raises Spark's error.
   */
  def spec(
      writer: FragmentWriter,
      values: Seq[Expression],
      files: JValue,
      refusal: Option[Expression] = None): FragmentSpec = {
    val bucket = job.bucketSpec.map(_.bucketIdExpression.transformUp { case column: Attribute =>
      ofChild(column)
    })
    val all = values ++ job.partitionColumns.map(ofChild) ++ bucket ++ refusal
    val output = all.map(Alias(_, "value")().toAttribute)
    val keys = DataTypeUtils.fromAttributes(output.drop(values.size))
    val pieces = keys.add("rows", LongType).add("bytes", BinaryType)
    writer.spec(writer.project(writer.child(child), all, output), pieces, "arrow", files = files)
  }

  /** The job's columns are the child's, in order, but may have other names. */
  private def ofChild(column: Attribute): Attribute =
    child.output(job.allColumns.indexWhere(_.exprId == column.exprId))
}
