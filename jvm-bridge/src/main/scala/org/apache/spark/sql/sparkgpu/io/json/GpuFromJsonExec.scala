package org.apache.spark.sql.sparkgpu.io.json

import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.json.JSONOptions
import org.apache.spark.sql.catalyst.util.PermissiveMode
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan}
import org.apache.spark.sql.sparkgpu.fragment.{Converter, PhysicalProperties}
import org.apache.spark.sql.sparkgpu.io.lines.{GpuParseExec, LineFormat}
import org.apache.spark.sql.sparkgpu.plan.FragmentWriter
import org.apache.spark.sql.types.{StringType, StructType}
import org.json4s.JValue

/** `parsed` names a call of `from_json`. */
case class GpuFromJsonExec(parsed: Alias, child: SparkPlan, properties: PhysicalProperties)
    extends GpuParseExec {

  override def operator(writer: FragmentWriter): JValue = writer.operator("FromJson", this)(
    fields(writer, call.child, JsonFormat.options(json, keepsSource = false)): _*)

  override protected def sparkParser: Expression =
    call.withNewChildren(Seq(BoundReference(0, StringType, nullable = true)))

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)

  private def call = parsed.child.asInstanceOf[JsonToStructs]

  private def json =
    new JSONOptions(call.options, call.timeZoneId.get, conf.columnNameOfCorruptRecord)

  private def reasonAgainst: Option[String] = LineFormat.unlessInvalid {
    val corrupt = json.columnNameOfCorruptRecord
    call.dataType match {
      case struct: StructType => ExprUtils.verifyColumnNameOfCorruptRecord(struct, corrupt)
      case _ =>
    }
    if (json.parseMode != PermissiveMode) Some(s"from_json in ${json.parseMode.name} mode can fail")
    else JsonFormat.reasonAgainst(json, call.dataType)
  }
}

object GpuFromJsonExec extends Converter {
  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case project @ ProjectExec(carried :+ (parsed @ Alias(_: JsonToStructs, _)), child)
        if carried == child.output =>
      val node = GpuFromJsonExec(parsed.asInstanceOf[Alias], child, PhysicalProperties.of(project))
      node.reasonAgainst.toLeft(node)
  }
}
