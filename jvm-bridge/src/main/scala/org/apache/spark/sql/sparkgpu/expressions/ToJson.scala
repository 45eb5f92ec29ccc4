package org.apache.spark.sql.sparkgpu.expressions

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.Invoke
import org.apache.spark.sql.catalyst.json.JSONOptions
import org.apache.spark.sql.types.DataType
import org.json4s.{JArray, JBool, JField, JString}

/** A call of `to_json`, which Spark 4 rewrites into a method call on an evaluator. */
object ToJson {
  private val Followed =
    Seq("ignoreNullFields", "dateFormat", "timestampFormat", "timestampNTZFormat")

  def unapply(expression: Expression): Option[StructsToJson] = expression match {
    case call: StructsToJson => Some(call)
    case call: Invoke =>
      Some(call.targetObject).collect {
        case Literal(evaluator: Product, _)
            if evaluator.productPrefix == "StructsToJsonEvaluator" &&
              hasSchema(evaluator, call.arguments.head.dataType) =>
          val parts = evaluator.productIterator.toSeq
          val zone = parts.collectFirst { case Some(zone: String) => zone }
          StructsToJson(parts.head.asInstanceOf[Map[String, String]], call.arguments.head, zone)
      }
    case _ => None
  }

  /** The evaluator has the names from before the optimiser ran, which can differ in case. */
  private def hasSchema(evaluator: Product, argument: DataType): Boolean =
    evaluator.productIterator.exists {
      case schema: DataType => schema.asNullable == argument.asNullable
      case _ => false
    }

  /** What the options and settings come to. Any other field keeps the call on Spark. */
  def fields(call: StructsToJson): List[JField] = {
    val others = call.options.filter(option => !Followed.exists(_.equalsIgnoreCase(option._1)))
    // A null is written for a column that has a default.
    val hasDefaults = FormatOptions.hasDefaults(call.child.dataType)
    val refused = others ++ (if (hasDefaults) Map("default values" -> "true") else Map.empty)
    refused.toList.map { case (name, value) => s"the option $name" -> JString(s"$value") } ++
      Try(resolved(call)).getOrElse(List("options" -> JString("invalid")))
  }

  private def resolved(call: StructsToJson): List[JField] = {
    val json = new JSONOptions(call.options, call.timeZoneId.get)
    val patterns =
      List(json.dateFormatInWrite, json.timestampFormatInWrite, json.timestampNTZFormatInWrite)
    require(!patterns.contains(null))
    List(
      "patterns" -> JArray(patterns.map(JString(_))),
      "timeZoneId" -> JString(call.timeZoneId.get),
      "ignoreNullFields" -> JBool(json.ignoreNullFields)
    )
  }
}
