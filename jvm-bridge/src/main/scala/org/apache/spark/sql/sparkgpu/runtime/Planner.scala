package org.apache.spark.sql.sparkgpu.runtime

/** Asks the driver's worker what can run on the device. */
object Planner {

  /** For each fragment, the reason why it must stay on Spark, if there is one. */
  def check(fragmentsJson: Seq[String]): Seq[Option[String]] = ???
}
