package org.apache.spark.sql.sparkgpu.io.lines

import java.time.ZoneId
import java.util.Locale

import scala.util.Try

import org.apache.spark.sql.catalyst.{DataSourceOptions, InternalRow}
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.sources.Filter
import org.apache.spark.sql.sparkgpu.expressions.{FormatOptions, TimeZoneTables}
import org.apache.spark.sql.types.{DataType, StructType}
import org.json4s.{JArray, JField, JNull, JString, JValue}

/** A format with a record on each line, as the options and settings of one scan define it. */
private[io] trait LineFormat extends Serializable {
  def name: String

  /** Names an option or a setting that only Spark's reader can honour. */
  def reasonAgainst: Option[String]

  /** What the worker needs to know of the options. */
  def options: List[JField]

  /** None for the usual line endings. */
  def lineSeparator: Option[Array[Byte]]

  /**
   * Spark's rows for these lines, which it must not read ahead of the rows that it gives.
   *
   * @param startsSplit
   *   whether the first line is the first record of `file`
   */
  def parse(
      lines: Iterator[Array[Byte]],
      file: PartitionedFile,
      startsSplit: Boolean,
      filters: Seq[Filter]): Iterator[InternalRow]
}

private[io] object LineFormat {

  /** Spark reports an invalid option, and does so only when it needs that option. */
  def unlessInvalid(reason: => Option[String]): Option[String] =
    Try(reason).getOrElse(Some("an option is invalid"))

  /** The first reason whose condition holds. */
  def firstOf(checks: (Boolean, String)*): Option[String] =
    checks.collectFirst { case (true, reason) => reason }

  def unknownOption(
      chosen: Map[String, String],
      all: DataSourceOptions,
      followed: String,
      alsoKnown: String*): Option[String] = FormatOptions
    .unknown(chosen, all, followed, alsoKnown: _*)
    .map(name => s"the option $name is not supported")

  def reasonAgainst(schema: DataType, locale: Locale): Option[String] = firstOf(
    (locale != Locale.US) -> "the option locale is not supported",
    FormatOptions.hasDefaults(schema) -> "a column has a default value"
  )

  /** The patterns are those of a date, a timestamp, and a timestamp without a zone. */
  def timeOptions(zone: ZoneId, patterns: Option[String]*): List[JField] = List(
    "time_zone" -> JString(TimeZoneTables.of(zone)),
    "time_patterns" -> JArray(patterns.toList.map(_.fold[JValue](JNull)(JString(_))))
  )

  def without(corruptColumn: String, schema: StructType): StructType =
    StructType(schema.filterNot(_.name == corruptColumn))
}
