package org.apache.spark.sql.sparkgpu.io.orc

import java.util.TimeZone

import org.apache.hadoop.conf.Configuration
import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.sparkgpu.fragment.TaskInputs
import org.apache.spark.sql.sparkgpu.io.SplitsRDD
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.json4s.JString
import org.json4s.jackson.JsonMethods.compact

/** Adds the zone in which ORC reads timestamps: that of the executor's JVM, not the session's. */
private[orc] class OrcSplitsRDD(scan: FileSourceScanExec, hadoop: Configuration, inOneTask: Boolean)
    extends SplitsRDD(scan, hadoop, inOneTask) {

  override def compute(partition: Partition, task: TaskContext): Iterator[Seq[TaskInput]] = {
    val splits = splitsOf(partition, task)
    val zone = compact(JString(TimeZone.getDefault.getID))
    TaskInputs.one(splits.copy(json = s"""{"time_zone":$zone,${splits.json.stripPrefix("{")}"""))
  }
}
