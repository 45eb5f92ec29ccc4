package org.apache.spark.sql.sparkgpu.fragment

import java.time.{Instant, ZoneId}

import scala.util.Try

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.DateTimeUtils
import org.apache.spark.sql.types.{Decimal, DecimalType, DoubleType}
import org.apache.spark.unsafe.types.UTF8String

/** Where Spark releases disagree. Asking this one also suits builds that carry other patches. */
private[fragment] object Quirks {
  def of(expression: Expression): Seq[(String, String)] = expression match {
    case _: TruncTimestamp => truncation
    case _: Asinh | _: Acosh => inverseHyperbolic
    case _: aggregate.Percentile => interpolation
    case _: UnaryMinus | _: Abs => negation
    case _: MakeTimestamp => narrowing
    case _: RegExpInStr => matchPositions
    case part: ElementAt if part.left.isInstanceOf[StringSplitSQL] => wrappingPositions
    case _: Overlay | _: SubstringIndex | _: StringLPad | _: StringRPad => wrappingPositions
    case _ => Nil
  }

  private lazy val wrappingPositions = {
    val text = UTF8String.fromString("ab")
    val wide = UTF8String.fromString(Character.toString(0x10000))
    val part = SplitPart(Literal("a"), Literal(","), Literal(Int.MinValue))
    Seq(
      "jvm.splitPartWraps" -> Try(part.replacement.eval()).isFailure.toString,
      "jvm.overlayWraps" -> (Overlay.calculate(text, text, 1, Int.MaxValue) != text).toString,
      "jvm.padWraps" -> Try(text.lpad(Int.MinValue, wide)).isFailure.toString,
      "jvm.substringIndexWraps" -> Try(text.subStringIndex(text, Int.MinValue)).isFailure.toString
    )
  }

  /** Scala 2.13 rounds a negated BigDecimal to 34 digits. */
  private lazy val negation = {
    val digits = new java.math.BigDecimal("1" * 38)
    val negated = -Decimal(digits, 38, 0)
    Seq("jvm.negationIsExact" -> (negated.toJavaBigDecimal == digits.negate).toString)
  }

  /** As microseconds, these seconds are zero in 32 bits. */
  private lazy val narrowing = {
    val (one, seconds) = (Literal(1), Literal(Decimal(1000000L << 27, 16, 6), DecimalType(16, 6)))
    val time = new MakeTimestamp(one, one, one, one, one, seconds).withTimeZone("UTC")
    // Spark's generated code, unlike its interpreter, has not always wrapped.
    val result = Try(UnsafeProjection.create(Seq(time)).apply(InternalRow.empty))
    Seq("jvm.secondsWrapAsMicros" -> result.toOption.exists(!_.isNullAt(0)).toString)
  }

  private lazy val matchPositions = {
    val position =
      RegExpInStr(Literal(Character.toString(0x10000) + "a"), Literal("a"), Literal(0)).eval()
    Seq("jvm.matchPositionsCountHalves" -> (position == 3).toString)
  }

  /** A step from the lower value, unlike a weighted mean, turns an infinity there into NaN. */
  private lazy val interpolation = {
    val value = BoundReference(0, DoubleType, nullable = false)
    val median = new aggregate.Percentile(value, Literal(0.5))
    val buffer = median.createAggregationBuffer()
    Seq(Double.NegativeInfinity, 0.0).foreach(each => median.update(buffer, InternalRow(each)))
    Seq("jvm.percentileSteps" -> median.eval(buffer).asInstanceOf[Double].isNaN.toString)
  }

  private lazy val truncation = {
    def micros(text: String) = DateTimeUtils.instantToMicros(Instant.parse(text))
    def truncate(time: Long, unit: String) = DateTimeUtils.truncTimestamp(
      time,
      DateTimeUtils.parseTruncLevel(UTF8String.fromString(unit)),
      ZoneId.of("America/Havana"))
    // That month began with two midnights.
    val month = truncate(micros("2020-11-15T00:00:00Z"), "MONTH")
    Seq(
      "jvm.truncKeepsOffset" -> (month == micros("2020-11-01T05:00:00Z")).toString,
      "jvm.truncChecksRange" -> Try(truncate(Long.MinValue, "SECOND")).isFailure.toString
    )
  }

  private lazy val inverseHyperbolic =
    Seq("jvm.asinhIsPlainLog" -> (Asinh(Literal(1e-20)).eval() == 0.0).toString)
}
