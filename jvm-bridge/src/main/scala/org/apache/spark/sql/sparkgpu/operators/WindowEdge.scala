package org.apache.spark.sql.sparkgpu.operators

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.trees.{CurrentOrigin, Origin}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sparkgpu.fragment.FragmentWriter
import org.apache.spark.sql.sparkgpu.shims.Renamed
import org.apache.spark.sql.types._
import org.json4s.{JInt, JObject, JString, JValue}

/** One end of a frame, as `FrameEdge` in spark_gpu/plan/operators.py describes it. */
private[operators] final case class WindowEdge(
    kind: String,
    offset: Int = 0,
    key: Option[Expression] = None,
    stop: Option[Expression] = None) {

  def json(writer: FragmentWriter): JValue = JObject(
    "kind" -> JString(kind),
    "offset" -> JInt(offset),
    "key" -> writer.optional(key),
    "stop" -> writer.optional(stop.map(TryEval(_))))
}

private[operators] object WindowEdge {
  val Unbounded: WindowEdge = WindowEdge("unbounded")

  def of(
      frameType: FrameType,
      bound: Expression,
      order: Seq[SortOrder],
      conf: SQLConf): Either[String, WindowEdge] = {
    val edge = (frameType, bound, order) match {
      case (_, UnboundedPreceding | UnboundedFollowing, _) => Some(Unbounded)
      case (RowFrame, CurrentRow, _) => Some(WindowEdge("rows"))
      case (RowFrame, IntegerLiteral(offset), _) => Some(WindowEdge("rows", offset))
      case (RangeFrame, CurrentRow, _) => Some(WindowEdge("peers"))
      case (RangeFrame, NonNullLiteral(_, _), Seq(key)) =>
        // Spark builds this sum in the task, so its errors quote no part of the query.
        CurrentOrigin.withOrigin(Origin())(SQLConf.withExistingConf(conf) {
          folded(if (key.isAscending) bound else UnaryMinus(bound))
            .flatMap(byValue(key.child, _, conf.sessionLocalTimeZone))
        })
      case _ => None
    }
    edge.toRight(s"the ${frameType.sql} bound ${bound.sql} is not supported on this order")
  }

  private def byValue(key: Expression, offset: Literal, zone: String): Option[WindowEdge] = {
    val stop = (key.dataType, offset.dataType) match {
      case (DateType, IntegerType) => Some(DateAdd(key, offset))
      case (DateType, _: YearMonthIntervalType) => Some(AddMonths(key, Literal(offset.value)))
      case (DateType, DayTimeIntervalType(DayTimeIntervalType.DAY, DayTimeIntervalType.DAY)) =>
        folded(ExtractANSIIntervalDays(offset)).map(DateAdd(key, _))
      case (TimestampType | TimestampNTZType, _: DayTimeIntervalType) =>
        Some(Renamed.timestampAddInterval(key, offset, zone))
      case (TimestampType | TimestampNTZType, _: YearMonthIntervalType) =>
        Some(TimestampAddYMInterval(key, offset, Some(zone)))
      // Spark's sum is exact, and ours needs one more digit to be.
      case (decimal: DecimalType, _) if decimal.precision == DecimalType.MAX_PRECISION => None
      case (number: NumericType, other) if number == other => Some(Add(key, offset))
      case _ => None
    }
    stop.map { value =>
      val comparable = if (value.dataType == key.dataType) key else Cast(key, value.dataType)
      WindowEdge("value", key = Some(comparable), stop = Some(value))
    }
  }

  private def folded(constant: Expression): Option[Literal] =
    Try(Literal(constant.eval(), constant.dataType)).toOption
}
