package org.apache.spark.sql.sparkgpu.shims

/** Spark 3.5 has no ICU, and the worker leaves its changes of case to it. */
private[sparkgpu] object CaseMappings {
  def upper: Map[String, String] = Map.empty

  def lower: Map[String, String] = Map.empty

  def title: Map[String, String] = Map.empty
}
