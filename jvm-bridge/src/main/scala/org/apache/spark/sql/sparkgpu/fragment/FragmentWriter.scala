package org.apache.spark.sql.sparkgpu.fragment

import java.util.UUID

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sparkgpu.exchange.{GpuBroadcastExchangeExec, GpuShuffleExchangeExec}
import org.apache.spark.sql.sparkgpu.runtime.FragmentSpec
import org.apache.spark.sql.types.StructType
import org.json4s._
import org.json4s.jackson.JsonMethods.compact

/** Writes the JSON of one fragment (docs/protocol.md), and remembers what its ids stand for. */
final class FragmentWriter private (settings: JObject, val planning: Boolean) {
  private val expressionWriter = new ExpressionWriter(planning)
  private val nodes = mutable.ArrayBuffer.empty[GpuExec]
  private val broadcasts = mutable.ArrayBuffer.empty[Long]
  private var slots = 0

  /** An operator whose metrics go to `node`. */
  def operator(op: String, node: GpuExec)(fields: JField*): JValue = {
    nodes += node
    step(op, node.output)(("id" -> JInt(nodes.size - 1)) +: fields: _*)
  }

  /** An operator that is only a part of some node's work. */
  def step(op: String, output: Seq[Attribute])(fields: JField*): JValue =
    JObject(List("op" -> JString(op), "output" -> attributes(output)) ++ fields)

  def project(child: JValue, values: Seq[Expression], output: Seq[Attribute]): JValue =
    step("Project", output)("child" -> child, "expressions" -> expressions(values))

  /** The operator that gives the rows of `plan`, wherever `plan` runs. */
  def child(plan: SparkPlan): JValue = plan match {
    case gpu: GpuExec => gpu.operator(this)
    case GpuBroadcastExchangeExec.ReadBy(exchange) => broadcast(plan.output, exchange.packed.id)
    case _ if GpuShuffleExchangeExec.isReadBy(plan) => input(plan.output, "packed")
    case _ => input(plan.output, "arrow")
  }

  def broadcast(output: Seq[Attribute], id: Long): JValue = {
    broadcasts += id
    step("Broadcast", output)("slot" -> nextSlot(), "key" -> JInt(id))
  }

  def input(output: Seq[Attribute], format: String): JValue =
    step("Input", output)("slot" -> nextSlot(), "format" -> JString(format))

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
      "settings" -> JObject(settings.obj ++ expressionWriter.jvmFacts)))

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
    broadcasts.toList
  )

  def reordersRows: Boolean = nodes.exists(_.reordersRows)

  private def metricsOf(node: GpuExec): Map[String, SQLMetric] =
    node.metrics - "numOutputRows" + ("rows" -> node.metrics("numOutputRows"))
}

object FragmentWriter {

  /** Makes writers for `Planner.check`, which is asked before subqueries have their results. */
  def forPlanning(conf: SQLConf): () => FragmentWriter = {
    val settings = Settings.of(conf)
    () => new FragmentWriter(settings, planning = true)
  }

  def forRunning(conf: SQLConf): FragmentWriter =
    new FragmentWriter(Settings.of(conf), planning = false)
}
