package org.apache.spark.sql.sparkgpu.io.lines

import java.time.LocalDate
import java.util.Locale
import java.util.concurrent.TimeUnit.MICROSECONDS

import scala.jdk.CollectionConverters._

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.hadoop.io.compress.{CompressionCodecFactory, GzipCodec}
import org.apache.hadoop.mapreduce.lib.input.LineRecordReader
import org.apache.hadoop.util.ReflectionUtils
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.catalyst.expressions.{Expression, InSet, Literal}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.sparkgpu.io.{GpuFileScan, PushedFilters}
import org.apache.spark.sql.sparkgpu.plan.FragmentWriter
import org.apache.spark.sql.sparkgpu.protocol.Metric
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.apache.spark.sql.types.{DateType, TimestampType}
import org.json4s.{JArray, JBool, JField, JObject, JString, JValue}

/** A scan of a format that has a record on each line. */
trait GpuLineScan extends GpuFileScan {

  /** With the settings of this moment. */
  private[io] def format: LineFormat

  /** Like Spark's reader, a scan keeps the settings with which it first runs. */
  @transient private lazy val running = format

  /** This node, or the reason why the scan must stay on Spark. */
  private[io] def checked: Either[String, SparkPlan] = LineFormat
    .unlessInvalid {
      val readsArchives = conf.getConfString(GpuLineScan.Archives, "false").trim.toBoolean
      format.reasonAgainst.orElse(LineFormat.firstOf(
        scan.requiredSchema.exists(!_.nullable) -> "a column may not be null",
        dataFilters.exists(_.exists(GpuLineScan.namesMissingDay)) ->
          "a filter names a day in October 1582, which Spark's parser takes for another",
        readsArchives -> s"${GpuLineScan.Archives} is set"
      ))
    }
    .toLeft(this)

  override protected def ownMetrics: Map[String, SQLMetric] = scan.metrics - "scanTime" ++ Map(
    Metric.DeviceBytes -> SQLMetrics.createSizeMetric(sparkContext, "size split on the device"),
    Metric.SparkRows -> SQLMetrics.createMetric(sparkContext, "number of rows parsed by Spark")
  )

  override def operator(writer: FragmentWriter): JValue = {
    val own = if (writer.planning) format else running
    writer.operator("Scan", this)(
      "slot" -> writer.nextSlot(),
      "parser_slot" -> writer.nextSlot(),
      "file_format" -> JString(own.name),
      "options" -> JObject(options(own, GpuFileScan.hadoopOf(scan))),
      "leading_filter" -> writer.optional(new PushedFilters(dataFilters).leading)
    )
  }

  override protected def slotInputs: RDD[Seq[TaskInput]] =
    new LineSplitsRDD(scan, GpuFileScan.hadoopOf(scan), isOneTask, running)

  private def options(own: LineFormat, conf: Configuration): List[JField] = {
    val columns = scan.requiredSchema.toList.map(field => JObject("name" -> JString(field.name)))
    // Which lines come before the damage in a corrupt file depends on the buffers of its reader.
    val splitsLines = own.lineSeparator.isEmpty &&
      conf.get(LineRecordReader.MAX_LINE_LENGTH) == null &&
      !new FileSourceOptions(scan.relation.options).ignoreCorruptFiles
    own.options ++ List(
      "columns" -> JArray(columns),
      "splits_lines" -> JBool(splitsLines),
      "inflates_gzip" -> JBool(GpuLineScan.hasPlainGzip(conf)),
      "compressed_suffixes" -> JArray(GpuLineScan.compressedSuffixes(conf).map(JString(_)))
    )
  }
}

private object GpuLineScan {
  private val Archives = "spark.sql.files.archive.reader.enabled"

  /** Spark pushes a constant through the hybrid calendar, which skips ten days. */
  private def namesMissingDay(part: Expression): Boolean = {
    val values = part match {
      case Literal(value, kind) => Seq(value -> kind)
      case InSet(column, all) => all.map(_ -> column.dataType)
      case _ => Nil
    }
    val days = values.collect {
      case (day: Int, DateType) => day.toLong
      case (micros: Long, TimestampType) => MICROSECONDS.toDays(micros)
    }
    days.exists(day => (day - LocalDate.of(1582, 10, 10).toEpochDay).abs < 8)
  }

  /** A setting can give the suffix to another codec. */
  private def hasPlainGzip(conf: Configuration): Boolean =
    Option(new CompressionCodecFactory(conf).getCodec(new Path("file.gz")))
      .exists(_.getClass == classOf[GzipCodec])

  /** Those of Hadoop's codecs, and the two that Spark adds. */
  private def compressedSuffixes(conf: Configuration): List[String] =
    ".gzip" :: ".zstd" :: CompressionCodecFactory.getCodecClasses(conf).asScala.toList.map {
      ReflectionUtils.newInstance(_, conf).getDefaultExtension.toLowerCase(Locale.ROOT)
    }
}
