package org.apache.spark.sql.sparkgpu.write

import org.apache.spark.sql.catalyst.expressions.{
  Attribute,
  CaseWhen,
  Expression,
  LessThan,
  Literal
}
import org.apache.spark.sql.catalyst.util.RebaseDateTime
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{DataType, DateType, StringType, TimestampType}

/** Spark writes a date that its old calendar reads differently as it is, rebased, or not at all. */
private[write] object Calendars {
  def writesInt96(conf: SQLConf): Boolean = conf.parquetOutputTimestampType.toString == "INT96"

  def rebases(kind: DataType, conf: SQLConf): Boolean = rule(kind, conf).exists(_.mode == "LEGACY")

  /** For a row that Spark refuses to write, the format that its error names. Else null. */
  def refusal(columns: Seq[Attribute], conf: SQLConf): Expression = {
    val cases = for {
      column <- columns
      found <- rule(column.dataType, conf).toList if found.mode == "EXCEPTION"
    } yield (LessThan(column, found.firstModern), Literal(found.format))
    if (cases.isEmpty) Literal(null, StringType) else CaseWhen(cases, None)
  }

  private final case class Rule(mode: String, firstModern: Literal, format: String)

  private def rule(kind: DataType, conf: SQLConf): Option[Rule] = {
    val mode = conf.getConf(SQLConf.PARQUET_REBASE_MODE_IN_WRITE).toString
    val int96Mode = conf.getConf(SQLConf.PARQUET_INT96_REBASE_MODE_IN_WRITE).toString
    val instant = Literal(RebaseDateTime.lastSwitchGregorianTs, TimestampType)
    Some(kind).collect {
      case DateType => Rule(mode, Literal(RebaseDateTime.lastSwitchGregorianDay, kind), "Parquet")
      case TimestampType if writesInt96(conf) => Rule(int96Mode, instant, "Parquet INT96")
      case TimestampType => Rule(mode, instant, "Parquet")
    }
  }
}
