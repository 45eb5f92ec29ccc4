package org.apache.spark.sql.sparkgpu.io.lines

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression}
import org.apache.spark.sql.execution.UnaryExecNode
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.sparkgpu.fragment.{GpuExec, HasPhysicalProperties, TaskInputs}
import org.apache.spark.sql.sparkgpu.plan.FragmentWriter
import org.apache.spark.sql.sparkgpu.protocol.Metric
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.apache.spark.sql.types.StructType
import org.apache.spark.unsafe.types.UTF8String
import org.json4s.{JField, JObject}

/**
 * Gives its child's columns and then `parsed`, the value that a text holds. It replaces a
 * projection that planning/ParserCalls.scala makes.
 */
trait GpuParseExec extends UnaryExecNode with GpuExec with HasPhysicalProperties {
  def parsed: Alias

  /** Spark's value for the text in the first column of a row. */
  protected def sparkParser: Expression

  /** A text that Spark's parser gets first, unless it starts with the task's first row. */
  protected def primer: Option[String] = None

  override def output: Seq[Attribute] = child.output :+ parsed.toAttribute

  override protected def ownMetrics: Map[String, SQLMetric] = Map(
    Metric.SparkRows -> SQLMetrics.createMetric(sparkContext, "number of rows parsed by Spark"))

  /** Of the worker's operator. */
  protected def fields(
      writer: FragmentWriter,
      text: Expression,
      format: List[JField]): Seq[JField] = Seq(
    "child" -> writer.child(child),
    "parser_slot" -> writer.nextSlot(),
    "text" -> writer.expression(text),
    "options" -> JObject(format)
  )

  override protected def slotInputs: RDD[Seq[TaskInput]] = {
    val (call, first) = (sparkParser, primer)
    TaskInputs.of(child).mapPartitionsInternal(_.map(_ :+ GpuParseExec.parser(call, first)))
  }
}

private object GpuParseExec {
  private def parser(call: Expression, primer: Option[String]): TaskInput =
    TaskInput.Parser { request =>
      def parse(text: UTF8String) = InternalRow(call.eval(InternalRow(text)))
      if (!request.startsSplit) primer.map(UTF8String.fromString).foreach(parse)
      ParsedRows.input(
        new StructType().add("value", call.dataType),
        request,
        _.map(text => parse(UTF8String.fromBytes(text))),
        () => Iterator.empty,
        throw _
      )
    }
}
