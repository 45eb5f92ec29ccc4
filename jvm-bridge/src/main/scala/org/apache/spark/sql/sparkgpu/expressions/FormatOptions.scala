package org.apache.spark.sql.sparkgpu.expressions

import org.apache.spark.sql.catalyst.DataSourceOptions
import org.apache.spark.sql.types.{DataType, StructType}

/** Checks that reading and writing CSV and JSON have in common. */
object FormatOptions {

  /**
   * An option of the format that is chosen and not among the words of `followed`. This also catches
   * the options that a later release of Spark adds.
   */
  def unknown(
      chosen: Map[String, String],
      all: DataSourceOptions,
      followed: String,
      alsoKnown: String*): Option[String] =
    (all.getAllOptions.toSeq ++ alsoKnown)
      .diff(followed.trim.split("\\s+").toSeq)
      .find(name => chosen.keys.exists(_.equalsIgnoreCase(name)))

  def hasDefaults(schema: DataType): Boolean = schema.existsRecursively {
    case struct: StructType => struct.exists(_.getExistenceDefaultValue().nonEmpty)
    case _ => false
  }
}
