package org.apache.spark.sql.sparkgpu.operators

import java.math.{BigDecimal => JavaDecimal, BigInteger}

import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, Average, Sum}
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sparkgpu.fragment.FragmentWriter
import org.apache.spark.sql.types._
import org.json4s.{JObject, JValue}

/** One function over one frame. */
private[operators] final class WindowCall(
    function: Expression,
    lower: WindowEdge,
    upper: WindowEdge) {

  /** The columns that the window adds for it. */
  val output: Seq[Attribute] = function match {
    case average: Average => average.aggBufferAttributes.map(_.newInstance())
    case _ => Seq(AttributeReference(function.prettyName, function.dataType, function.nullable)())
  }

  /** Its value, in terms of `output`. */
  def result: Expression = function match {
    case average: Average =>
      evaluated(average.evaluateExpression, average.aggBufferAttributes, output)
    case _ => output.head
  }

  def json(writer: FragmentWriter): JValue = JObject(
    "function" -> writer.expression(function),
    "output" -> writer.attributes(output),
    "frame" -> JObject("lower" -> lower.json(writer), "upper" -> upper.json(writer)),
    "overflow" -> writer.optional(overflow)
  )

  private def overflow: Option[Expression] = Some(function).collect { case sum: Sum =>
    sum.dataType match {
      case decimal: DecimalType =>
        val total = WindowCall.ExactSum(AttributeReference("digits", StringType)(), decimal)
        evaluated(sum.evaluateExpression, sum.aggBufferAttributes, Seq(total, Literal(false)))
      case _ => sum.mergeExpressions.head
    }
  }

  private def evaluated(result: Expression, buffer: Seq[Attribute], values: Seq[Expression]) = {
    val valueOf = AttributeMap(buffer.zip(values))
    result.transformUp { case column: Attribute => valueOf.getOrElse(column, column) }
  }
}

private[operators] object WindowCall {
  def of(
      window: WindowExpression,
      order: Seq[SortOrder],
      conf: SQLConf): Either[String, WindowCall] = {
    val frame = window.windowSpec.frameSpecification.asInstanceOf[SpecifiedWindowFrame]
    def framed(function: Expression) = for {
      lower <- WindowEdge.of(frame.frameType, frame.lower, order, conf)
      upper <- WindowEdge.of(frame.frameType, frame.upper, order, conf)
    } yield new WindowCall(function, lower, upper)

    window.windowFunction match {
      case call: AggregateExpression if call.isDistinct || call.filter.nonEmpty =>
        Left("DISTINCT and FILTER are not supported over a window")
      case call: AggregateExpression => framed(call.aggregateFunction)
      case offset: FrameLessOffsetWindowFunction =>
        Right(new WindowCall(offset, WindowEdge.Unbounded, WindowEdge.Unbounded))
      case function => framed(function)
    }
  }

  /** A sum with more digits than its type allows, from the text of its unscaled value. */
  final case class ExactSum(child: Expression, dataType: DecimalType)
      extends UnaryExpression
      with CodegenFallback {

    override protected def nullSafeEval(digits: Any): Any =
      Decimal(new JavaDecimal(new BigInteger(digits.toString), dataType.scale))

    override protected def withNewChildInternal(newChild: Expression): Expression =
      copy(child = newChild)
  }
}
