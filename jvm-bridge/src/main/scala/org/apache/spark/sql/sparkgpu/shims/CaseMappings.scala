package org.apache.spark.sql.sparkgpu.shims

import java.util.Locale

/** Spark 3.5 has no ICU, and changes case as Java does. The worker can follow it upwards only. */
private[sparkgpu] object CaseMappings {
  lazy val upper: Map[String, String] = {
    val characters = (0 to Character.MAX_CODE_POINT).iterator.map(Character.toString(_))
    val changes = characters.map(c => (c, c.toUpperCase(Locale.ROOT))).filter(p => p._1 != p._2)
    lower + ("jvm.upper" -> changes.map { case (from, to) => from + to }.mkString(" "))
  }

  def lower: Map[String, String] = Map("jvm.language" -> Locale.getDefault.getLanguage)

  def title: Map[String, String] = Map.empty
}
