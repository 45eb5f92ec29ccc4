package org.apache.spark.sql.sparkgpu.io

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.{FileSourceScanExec, ProjectExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.PartitionedFile

/**
 * `input_file_name()` and its two kin, as columns of a scan. Spark computes them in a projection
 * right above the scan. On the device they are constants of each split, like partition values.
 */
object InputFileColumns {
  private val Calls: Seq[Expression] =
    Seq(InputFileName(), InputFileBlockStart(), InputFileBlockLength())

  /** By the name of a column, the value that Spark's scan would put in its thread-local state. */
  val Extractors: Map[String, PartitionedFile => Any] = Map(
    InputFileName().prettyName -> (_.urlEncodedPath),
    InputFileBlockStart().prettyName -> (_.start),
    InputFileBlockLength().prettyName -> (_.length)
  )

  def isCall(expression: Expression): Boolean = Calls.contains(expression)

  /**
   * Always adds all three. Spark compares scans by the types of their columns, and so would reuse
   * an exchange of block starts for one of block lengths.
   */
  def above(scan: FileSourceScanExec): ProjectExec =
    ProjectExec(scan.output ++ Calls.map(call => Alias(call, call.prettyName)()), scan)

  /** The column that stands for `call`, in a projection that `above` made. */
  def columnFor(call: Expression, project: SparkPlan): Attribute =
    project.output.takeRight(Calls.size)(Calls.indexOf(call))

  def areAddedBy(node: SparkPlan): Boolean = node match {
    case ProjectExec(columns, scan: FileSourceScanExec) =>
      val (own, added) = columns.splitAt(scan.output.size)
      own == scan.output && added.map(_.name) == Calls.map(_.prettyName) &&
      added.flatMap(_.children) == Calls
    case _ => false
  }

  /** Such a projection and its scan as one scan, which only a Gpu node can stand in for. */
  def merged(project: SparkPlan): FileSourceScanExec = {
    val scan = project.children.head.asInstanceOf[FileSourceScanExec]
    val constants = project.output.takeRight(Calls.size).map { column =>
      column.withMetadata(FileSourceConstantMetadataStructField.metadata(column.name))
    }
    val whole = scan.copy(output = scan.output ++ constants)
    whole.copyTagsFrom(scan)
    whole
  }
}
