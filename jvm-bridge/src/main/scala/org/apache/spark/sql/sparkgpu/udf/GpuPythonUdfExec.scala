package org.apache.spark.sql.sparkgpu.udf

import org.apache.spark.SPARK_VERSION
import org.apache.spark.api.python.PythonEvalType.{SQL_ARROW_BATCHED_UDF, SQL_BATCHED_UDF}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.execution.python.{ArrowEvalPythonExec, BatchEvalPythonExec}
import org.apache.spark.sql.sparkgpu.config.GpuSettings
import org.apache.spark.sql.sparkgpu.fragment._
import org.apache.spark.sql.sparkgpu.plan.FragmentWriter
import org.apache.spark.sql.sparkgpu.protocol.Metric
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.apache.spark.util.VersionUtils
import org.json4s.{JArray, JBool, JInt, JObject, JString, JValue}

/** Gives its child's columns, and then the results of Python UDFs that the worker compiles. */
case class GpuPythonUdfExec(
    udfs: Seq[PythonUDF],
    results: Seq[Attribute],
    child: SparkPlan,
    properties: PhysicalProperties)
    extends UnaryExecNode
    with GpuExec
    with HasPhysicalProperties {

  override def output: Seq[Attribute] = child.output ++ results

  override def producedAttributes: AttributeSet = AttributeSet(results)

  override protected def ownMetrics: Map[String, SQLMetric] = Map(
    Metric.SparkRows -> SQLMetrics.createMetric(sparkContext, "number of rows run by Python"))

  override def operator(writer: FragmentWriter): JValue = writer.operator("PythonUdfs", this)(
    "child" -> writer.child(child),
    "parser_slot" -> writer.nextSlot(),
    "arguments" -> writer.expression(CreateNamedStruct(arguments.flatMap(Seq(Literal(""), _)))),
    "calls" -> JArray(udfs.map(call).toList)
  )

  override protected def slotInputs: RDD[Seq[TaskInput]] = {
    val columns = arguments.map(each => AttributeReference("argument", each.dataType)())
    def onColumns(udf: PythonUDF): PythonUDF = udf.copy(children = udf.children.map {
      case inner: PythonUDF => onColumns(inner)
      case argument => columns(arguments.indexOf(argument))
    })
    val python = RealFunctions(columns, results) { rows =>
      udfs.head.evalType match {
        case SQL_BATCHED_UDF => BatchEvalPythonExec(udfs.map(onColumns), results, rows)
        case other => ArrowEvalPythonExec(udfs.map(onColumns), results, rows, other)
      }
    }
    TaskInputs.of(child).mapPartitionsInternal(_.map(_ :+ TaskInput.Parser(python.answer)))
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)

  private def chains: Seq[PythonUDF] = udfs.flatMap(_.collect { case udf: PythonUDF => udf })

  private def arguments: Seq[Expression] =
    chains.flatMap(_.children).filterNot(_.isInstanceOf[PythonUDF]).distinct.toList

  private def call(udf: PythonUDF): JValue = JObject(
    "name" -> JString(udf.name),
    "function" -> JString(Descriptions.of(udf.func)),
    "has_required_parts" -> JBool(udf.dataType != udf.dataType.asNullable),
    udf.children match {
      case Seq(inner: PythonUDF) => "inner" -> call(inner)
      case own => "arguments" -> JArray(own.map(each => JInt(arguments.indexOf(each))).toList)
    }
  )

  private def reasonAgainst: Option[String] = {
    val kinds = chains.map(_.evalType).toSet
    if (!GpuSettings(conf)(GpuSettings.CompileUdfs)) Some(s"${GpuSettings.CompileUdfs.key} is off")
    else if (kinds != Set(SQL_BATCHED_UDF) && kinds != Set(SQL_ARROW_BATCHED_UDF)) {
      Some("a UDF that takes whole batches is not compiled")
    } else if (kinds(SQL_ARROW_BATCHED_UDF) && GpuPythonUdfExec.ArrowGoesThroughPandas) {
      Some("before Spark 4.1, pandas converts the arguments of a UDF that uses Arrow")
    } else if (conf.contains("spark.sql.pyspark.udf.profiler")) {
      Some("UDFs are being profiled")
    } else if (chains.exists(udf => !udf.func.broadcastVars.isEmpty)) {
      Some("a UDF that is large or uses a broadcast variable is not compiled")
    } else None
  }
}

object GpuPythonUdfExec extends Converter {

  /** There a column of integers that has a null arrives as floats. */
  private val ArrowGoesThroughPandas =
    Ordering[(Int, Int)].lt(VersionUtils.majorMinorVersion(SPARK_VERSION), (4, 1))

  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case node: BatchEvalPythonExec => of(node, node.udfs, node.resultAttrs)
    case node: ArrowEvalPythonExec => of(node, node.udfs, node.resultAttrs)
  }

  private def of(node: UnaryExecNode, udfs: Seq[PythonUDF], results: Seq[Attribute]) = {
    val compiled = GpuPythonUdfExec(udfs, results, node.child, PhysicalProperties.of(node))
    compiled.reasonAgainst.toLeft(compiled)
  }
}
