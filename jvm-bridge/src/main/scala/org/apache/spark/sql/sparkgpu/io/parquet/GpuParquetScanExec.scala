package org.apache.spark.sql.sparkgpu.io.parquet

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.util.ResolveDefaultColumns
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.parquet.{
  ParquetFileFormat,
  ParquetOptions,
  ParquetUtils
}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.sparkgpu.fragment.Converter
import org.apache.spark.sql.sparkgpu.io.{GpuFileScan, ParquetMetrics, PushedFilters, SplitsRDD}
import org.apache.spark.sql.sparkgpu.plan.{ExpressionWriter, FragmentWriter}
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.apache.spark.sql.types.{ArrayType, LongType, MapType, StructField, StructType}
import org.json4s.{JArray, JBool, JField, JInt, JNull, JObject, JString, JValue}

case class GpuParquetScanExec(
    replaced: FileSourceScanExec,
    partitionFilters: Seq[Expression],
    dataFilters: Seq[Expression])
    extends GpuFileScan {

  /**
   * Spark's scan for the ranges that the worker hands back. It also outputs each row's position in
   * its file, so that Spark can take over in the middle of a row group.
   */
  private val reader =
    if (scan.requiredSchema.exists(ScanSupport.isRowIndex)) scan
    else {
      val position = StructField(ParquetFileFormat.ROW_INDEX_TEMPORARY_COLUMN_NAME, LongType)
      val (fromFile, others) = output.splitAt(scan.requiredSchema.size)
      scan.copy(
        output = (fromFile :+ AttributeReference(position.name, LongType)()) ++ others,
        requiredSchema = scan.requiredSchema.add(position))
    }

  override protected def ownMetrics: Map[String, SQLMetric] =
    reader.metrics - "scanTime" ++ ParquetMetrics(sparkContext)

  override def operator(writer: FragmentWriter): JValue = {
    val settings = new ReaderSettings(scan)
    val pushes = GpuFileScan.settingsOf(scan).parquetFilterPushDown
    val pushed = new PushedFilters(if (pushes) dataFilters else Nil)
    writer.operator("Scan", this)(
      "slot" -> writer.nextSlot(),
      "file_format" -> JString("parquet"),
      "options" -> options(settings),
      "filters" -> writer.expressions(pushed.forStatistics.filter(settings.maySkipBy)),
      "float_tests" -> writer.expressions(pushed.floatTests),
      "leading_filter" -> writer.optional(pushed.leading)
    )
  }

  override protected def slotInputs: RDD[Seq[TaskInput]] = {
    val hadoop = GpuFileScan.hadoopOf(scan)
    DeltaFormat.of(scan).flatMap(_.deletionVectors) match {
      case Some(vectors) => new SplitsRDD(reader, hadoop, isOneTask, vectors)
      case None => new SplitsRDD(reader, hadoop, isOneTask)
    }
  }

  private def options(settings: ReaderSettings): JValue = {
    val conf = GpuFileScan.settingsOf(scan)
    val parquet = new ParquetOptions(scan.relation.options, conf)
    val stored = DeltaFormat.of(scan).fold(scan.requiredSchema)(_.storedSchema)
    JObject(
      "columns" -> JArray(columns(stored, settings.matchesByFieldId)),
      "needs_field_ids" -> JBool(settings.needsFieldIds(stored)),
      "case_sensitive" -> JBool(conf.caseSensitiveAnalysis),
      "ignore_corrupt_files" -> JBool(parquet.ignoreCorruptFiles),
      "datetime_rebase" -> JString(parquet.datetimeRebaseModeInRead.toString),
      "int96_rebase" -> JString(parquet.int96RebaseModeInRead.toString),
      "byte_stream_split" -> JBool(ScanSupport.readsByteStreamSplit),
      "dictionaries" -> JBool(settings.usesDictionaries),
      "bloom_filters" -> JBool(settings.usesBloomFilters),
      "page_indexes" -> JBool(settings.usesPageIndexes),
      "in_filter_threshold" -> JInt(conf.parquetFilterPushDownInFilterThreshold),
      "plain_int96" -> JBool(
        conf.isParquetINT96AsTimestamp && !conf.isParquetINT96TimestampConversion)
    )
  }

  private def columns(stored: StructType, byId: Boolean): List[JValue] = {
    val delta = DeltaFormat.of(scan)
    val defaults = ResolveDefaultColumns.existenceDefaultValues(stored)
    stored.toList.zip(defaults).map { case (field, default) =>
      val generated =
        if (ScanSupport.isRowIndex(field)) JString("row_index")
        else if (delta.exists(_.isDeletedFlag(field))) JString("is_deleted")
        else JNull
      val value = ExpressionWriter.literal(default, field.dataType)
      JObject(nameInFile(field, byId) ++ List("default" -> value, "generated" -> generated))
    }
  }

  /** How to find a field, and each of its parts. The parts of an array or a map have no names. */
  private def nameInFile(field: StructField, byId: Boolean): List[JField] = {
    val parts = field.dataType match {
      case struct: StructType => struct.toList
      case array: ArrayType => List(StructField("", array.elementType))
      case map: MapType => List(map.keyType, map.valueType).map(StructField("", _))
      case _ => Nil
    }
    val hasId = byId && ParquetUtils.hasFieldId(field)
    List(
      "name" -> JString(field.name),
      "field_id" -> (if (hasId) JInt(ParquetUtils.getFieldId(field)) else JNull),
      "parts" -> JArray(parts.map(part => JObject(nameInFile(part, byId))))
    )
  }

  override protected def replacing(other: FileSourceScanExec): SparkPlan =
    GpuParquetScanExec.of(other)
}

object GpuParquetScanExec extends Converter {
  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case scan: FileSourceScanExec if scan.relation.fileFormat.isInstanceOf[ParquetFileFormat] =>
      ScanSupport.reasonAgainst(scan).toLeft(of(scan))
  }

  private def of(scan: FileSourceScanExec) =
    GpuParquetScanExec(scan, scan.partitionFilters, scan.dataFilters)
}
