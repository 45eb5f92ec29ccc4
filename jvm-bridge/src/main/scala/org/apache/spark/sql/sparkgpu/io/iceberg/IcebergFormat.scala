package org.apache.spark.sql.sparkgpu.io.iceberg

import org.json4s._

/**
 * Describes the columns of an Iceberg scan to the worker's Parquet reader. `projection` is their
 * schema, in the JSON of Iceberg's specification.
 */
private final class IcebergFormat(projection: JValue, identityPartitionIds: Set[Int]) {
  import IcebergFormat._

  private val columns = partsOf(projection)

  def reasonAgainst: Option[String] = {
    val nested = columns.flatMap(fieldsWithin)
    (columns ++ nested).collectFirst {
      case field if idOf(field).exists(_ > LastTableId) =>
        "Iceberg's metadata columns are not supported"
      case field if field \ "initial-default" != JNothing =>
        "a column of the Iceberg table has a default value"
      case field if nested.contains(field) && idOf(field).exists(identityPartitionIds) =>
        "the Iceberg table is partitioned by a nested field"
      case Primitive(name) if !SharedTypes(name.takeWhile(!"([".contains(_))) =>
        s"Iceberg's type $name is not supported"
    }
  }

  /** Iceberg knows no hybrid calendar and no page index, and goes by field ids alone. */
  def options: JValue = JObject(
    "columns" -> JArray(columns.map { column =>
      val isOptional = !idOf(column).exists(identityPartitionIds)
      JObject(nameInFile(column) ++ List("default" -> JNull, "may_be_missing" -> JBool(isOptional)))
    }),
    "needs_field_ids" -> JBool(true),
    "case_sensitive" -> JBool(true),
    "datetime_rebase" -> JString("CORRECTED"),
    "int96_rebase" -> JString("CORRECTED"),
    "plain_int96" -> JBool(false),
    "byte_stream_split" -> JBool(false),
    "dictionaries" -> JBool(true),
    "bloom_filters" -> JBool(true),
    "page_indexes" -> JBool(false)
  )

  private def nameInFile(field: JValue): List[JField] = List(
    "name" -> (field \ "name").toOption.getOrElse(JString("")),
    "field_id" -> idOf(field).fold[JValue](JNull)(JInt(_)),
    "parts" -> JArray(partsOf(field \ "type").map(part => JObject(nameInFile(part))))
  )
}

private object IcebergFormat {

  /** Higher ids are those of metadata columns. */
  private val LastTableId = Int.MaxValue - 200

  /** The types that Iceberg stores in Parquet as Spark does. */
  private val SharedTypes =
    "boolean int long float double decimal date timestamp timestamptz string binary fixed"
      .split(" ")
      .toSet

  private val Position = JObject(
    "id" -> JInt(Int.MaxValue - 2),
    "name" -> JString("_pos"),
    "required" -> JBool(true),
    "type" -> JString("long"))

  def withPosition(projection: JValue): JValue =
    projection.replace(List("fields"), JArray(partsOf(projection) :+ Position))

  private object Primitive {
    def unapply(field: JValue): Option[String] = Some(field \ "type").collect {
      case JString(name) => name
    }
  }

  /** A struct's fields. A list's element and a map's key and value become fields without names. */
  private def partsOf(kind: JValue): List[JValue] = {
    def unnamed(keys: String*) = keys.toList.map(key => JObject("type" -> kind \ key))
    kind \ "type" match {
      case JString("struct") => (kind \ "fields").children
      case JString("list") => unnamed("element")
      case JString("map") => unnamed("key", "value")
      case _ => Nil
    }
  }

  private def fieldsWithin(field: JValue): List[JValue] =
    partsOf(field \ "type").flatMap(part => part :: fieldsWithin(part))

  private def idOf(field: JValue): Option[Int] = Some(field \ "id").collect { case JInt(id) =>
    id.toInt
  }
}
