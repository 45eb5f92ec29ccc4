package org.apache.spark.sql.sparkgpu.io.parquet

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.RebaseDateTime
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/**
 * Spark's rebase modes for writing. An ancient date means another day in Spark 2's calendar, so
 * Spark writes it unchanged (CORRECTED), converts it (LEGACY) or refuses it (EXCEPTION).
 */
private[parquet] object CalendarRebase {
  private def writesInt96(conf: SQLConf): Boolean =
    conf.parquetOutputTimestampType.toString == "INT96"

  def rebases(kind: DataType, conf: SQLConf): Boolean = rule(kind, conf).exists(_.mode == "LEGACY")

  /**
   * An expression that is null for a writable row, and else the format that Spark's error names.
   * None if every row is writable.
   */
  def refusal(columns: Seq[Attribute], conf: SQLConf): Option[Expression] =
    Some(columns.flatMap(refusals(_, conf))).filter(_.nonEmpty).map(CaseWhen(_, None))

  /** For each date or timestamp within the value, when it is refused and the format's name. */
  private def refusals(value: Expression, conf: SQLConf): Seq[(Expression, Expression)] =
    value.dataType match {
      case struct: StructType =>
        struct.indices.flatMap(at => refusals(GetStructField(value, at), conf))
      case _: MapType => Seq(MapKeys(value), MapValues(value)).flatMap(refusals(_, conf))
      case array: ArrayType =>
        val element = NamedLambdaVariable("element", array.elementType, array.containsNull)
        refusals(element, conf).map { case (test, format) =>
          (ArrayExists(value, LambdaFunction(test, Seq(element))), format)
        }
      case kind =>
        rule(kind, conf).filter(_.mode == "EXCEPTION").toList.map { found =>
          (LessThan(value, found.firstModern), Literal(found.format))
        }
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
