package org.apache.spark.sql.sparkgpu.fragment

import org.apache.spark.SPARK_VERSION
import org.apache.spark.internal.config.ConfigEntry
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.util.VersionUtils
import org.json4s.{JObject, JString}

/** What the worker is told of a session: its Spark, and the SQL settings that it has changed. */
private[fragment] object Settings {

  /** Spark 4 changed these defaults. The worker assumes the new ones. */
  private val Assumed =
    Map(SQLConf.ANSI_ENABLED.key -> "true", SQLConf.LEGACY_TIME_PARSER_POLICY.key -> "CORRECTED")

  def of(conf: SQLConf): JObject = {
    val values = conf.getAllConfs ++ Assumed.keys.map(key => key -> conf.getConfString(key))
    val changed = for {
      (key, value) <- values.toList.sorted
      if key.startsWith("spark.sql.") && !SQLConf.isStaticConfigKey(key)
      entry <- Option(ConfigEntry.findEntry(key))
      if !value.trim.equalsIgnoreCase(Assumed.getOrElse(key, entry.defaultValueString))
    } yield key -> JString(value)
    val (major, minor) = VersionUtils.majorMinorVersion(SPARK_VERSION)
    JObject(("jvm.spark" -> JString(s"$major.$minor")) :: changed)
  }
}
