package org.apache.spark.sql.sparkgpu.io.orc

import java.util.TimeZone

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.util.ResolveDefaultColumns
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.sparkgpu.expressions.TimeZoneTables
import org.apache.spark.sql.sparkgpu.fragment.Converter
import org.apache.spark.sql.sparkgpu.io.{GpuFileScan, PushedFilters, SplitsRDD}
import org.apache.spark.sql.sparkgpu.plan.{ExpressionWriter, FragmentWriter}
import org.apache.spark.sql.sparkgpu.protocol.Metric
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.apache.spark.sql.types.TimestampType
import org.json4s.{JArray, JBool, JInt, JNull, JObject, JString, JValue}

case class GpuOrcScanExec(
    replaced: FileSourceScanExec,
    partitionFilters: Seq[Expression],
    dataFilters: Seq[Expression])
    extends GpuFileScan {

  override protected def ownMetrics: Map[String, SQLMetric] = scan.metrics - "scanTime" ++ Map(
    Metric.DeviceBytes -> SQLMetrics.createSizeMetric(sparkContext, "size decoded on the device"),
    Metric.SparkRows -> SQLMetrics.createMetric(sparkContext, "number of rows read by Spark"),
    Metric.SkippedRowGroups -> SQLMetrics.createMetric(sparkContext, "number of stripes skipped")
  )

  override def operator(writer: FragmentWriter): JValue = {
    val filters = if (GpuFileScan.settingsOf(scan).orcFilterPushDown) dataFilters else Nil
    val pushed = new PushedFilters(filters)
    writer.operator("Scan", this)(
      "slot" -> writer.nextSlot(),
      "file_format" -> JString("orc"),
      "options" -> options,
      "filters" -> writer.expressions(pushed.forStatistics),
      "pushed_tests" -> writer.expressions(PushedTests(filters)),
      "leading_filter" -> writer.optional(pushed.leading)
    )
  }

  override protected def slotInputs: RDD[Seq[TaskInput]] =
    new SplitsRDD(scan, GpuFileScan.hadoopOf(scan), isOneTask, GpuOrcScanExec.ReaderZone)

  private def options: JValue = {
    val conf = GpuFileScan.settingsOf(scan)
    val defaults = ResolveDefaultColumns.existenceDefaultValues(scan.requiredSchema)
    val columns = scan.requiredSchema.toList.zip(defaults).map { case (field, default) =>
      JObject(
        "name" -> JString(field.name),
        "default" -> ExpressionWriter.literal(default, field.dataType))
    }
    // Each stripe names its writer's zone, so any of them may be needed.
    val needsZones = scan.requiredSchema.existsRecursively(_ == TimestampType)
    JObject(
      "columns" -> JArray(columns),
      "table_types" -> JArray(scan.relation.dataSchema.toList.map(_.dataType.jsonValue)),
      "case_sensitive" -> JBool(conf.caseSensitiveAnalysis),
      "batch_rows" -> JInt(OrcSupport.batchRows(scan)),
      "time_zones" -> (if (needsZones) JString(TimeZoneTables.directory) else JNull)
    )
  }

  override protected def replacing(other: FileSourceScanExec): SparkPlan = GpuOrcScanExec.of(other)
}

object GpuOrcScanExec extends Converter {

  /** ORC reads timestamps in the zone of the executor's JVM, not in the session's. */
  private val ReaderZone = (_: PartitionedFile) =>
    List("reader_zone" -> JString(TimeZone.getDefault.getID))

  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case scan: FileSourceScanExec if scan.relation.fileFormat.getClass == classOf[OrcFileFormat] =>
      OrcSupport.reasonAgainst(scan).toLeft(of(scan))
  }

  private def of(scan: FileSourceScanExec) =
    GpuOrcScanExec(scan, scan.partitionFilters, scan.dataFilters)
}
