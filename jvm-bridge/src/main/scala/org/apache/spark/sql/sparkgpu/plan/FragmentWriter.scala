package org.apache.spark.sql.sparkgpu.plan

import java.util.UUID

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sparkgpu.expressions.OrderedBytes
import org.apache.spark.sql.sparkgpu.protocol.Metric
import org.apache.spark.sql.types.StructType
import org.json4s._
import org.json4s.jackson.JsonMethods.compact

/** Writes the JSON of one fragment (see protocol.md), and remembers what its ids stand for. */
final class FragmentWriter private (settings: JObject, val planning: Boolean) {
  private val expressionWriter = new ExpressionWriter(planning)
  private val nodes = mutable.ArrayBuffer.empty[FragmentNode]
  private val broadcasts = mutable.ArrayBuffer.empty[Long]
  private var slots = 0

  /** An operator whose metrics go to `node`. */
  def operator(op: String, node: FragmentNode)(fields: JField*): JValue =
    unmetered(op, node.output)(("id" -> metricsId(node)) +: fields: _*)

  /** The id under which the worker reports the metrics of `node`. */
  def metricsId(node: FragmentNode): JValue = {
    nodes += node
    JInt(nodes.size - 1)
  }

  /** An operator without metrics, for a plan node that becomes several operators. */
  def unmetered(op: String, output: Seq[Attribute])(fields: JField*): JValue =
    JObject(List("op" -> JString(op), "output" -> attributes(output)) ++ fields)

  def project(child: JValue, values: Seq[Expression], output: Seq[Attribute]): JValue =
    unmetered("Project", output)("child" -> child, "expressions" -> expressions(values))

  /** The operator for a child: its own if it runs in this fragment, and otherwise an input. */
  def child(plan: SparkPlan): JValue = plan match {
    case gpu: FragmentNode => gpu.operator(this)
    case PackedBroadcast.ReadBy(exchange) => broadcast(plan.output, exchange.broadcastId)
    case _ if PackedShuffle.isReadBy(plan) => input(plan.output, "packed")
    case _ => input(plan.output, "arrow")
  }

  def broadcast(output: Seq[Attribute], id: Long): JValue = {
    broadcasts += id
    unmetered("Broadcast", output)("slot" -> nextSlot(), "key" -> JInt(id))
  }

  def input(output: Seq[Attribute], format: String): JValue =
    unmetered("Input", output)("slot" -> nextSlot(), "format" -> JString(format))

  def nextSlot(): JValue = {
    slots += 1
    JInt(slots - 1)
  }

  def expression(expression: Expression): JValue = expressionWriter.write(expression)

  def expressions(all: Seq[Expression]): JValue = JArray(all.map(expression).toList)

  def optional(value: Option[Expression]): JValue = value.fold[JValue](JNull)(expression)

  def attributes(all: Seq[Attribute]): JValue = JArray(all.toList.map { attribute =>
    JObject(
      "id" -> JInt(attribute.exprId.id),
      "name" -> JString(attribute.name),
      "type" -> ExpressionWriter.dataType(attribute.dataType),
      "nullable" -> JBool(attribute.nullable)
    )
  })

  def sortKeys(order: Seq[SortOrder]): JValue = JArray(order.toList.map { key =>
    JObject(
      "expression" -> expression(OrderedBytes.flat(key.child)),
      "ascending" -> JBool(key.direction == Ascending),
      "nulls_first" -> JBool(key.nullOrdering == NullsFirst)
    )
  })

  def json(
      root: JValue,
      format: String,
      partitioning: JValue = JNothing,
      files: JValue = JNothing): String = compact(
    JObject(
      "root" -> root,
      "format" -> JString(format),
      "partitioning" -> partitioning,
      "files" -> files,
      "settings" -> settings,
      "jvm" -> expressionWriter.jvmFacts))

  def spec(
      root: JValue,
      schema: StructType,
      format: String,
      partitioning: JValue = JNothing,
      files: JValue = JNothing): FragmentSpec = new FragmentSpec(
    UUID.randomUUID.toString,
    json(root, format, partitioning, files),
    expressionWriter.byId,
    schema,
    nodes.indices.map(id => id -> metricsOf(nodes(id))).toMap,
    broadcasts.toList,
    nodes.flatMap(_.stopsAfter).reduceOption(_ min _)
  )

  def reordersRows: Boolean = nodes.exists(_.reordersRows)

  private def metricsOf(node: FragmentNode): Map[String, SQLMetric] =
    node.metrics - "numOutputRows" + (Metric.Rows -> node.metrics("numOutputRows"))
}

object FragmentWriter {

  /** Makes writers for the support check, which runs before subqueries have their results. */
  def forPlanning(conf: SQLConf): () => FragmentWriter = {
    val settings = SqlSettings.of(conf)
    () => new FragmentWriter(settings, planning = true)
  }

  def forRunning(conf: SQLConf): FragmentWriter =
    new FragmentWriter(SqlSettings.of(conf), planning = false)
}
