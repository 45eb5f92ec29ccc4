package org.apache.spark.sql.sparkgpu.runtime

import scala.collection.mutable

import org.apache.spark.internal.Logging

/** Remembers the fragments that met a fault, so that their tasks stop trying the GPU. */
private[runtime] final class Suspects extends Logging {
  private final class Record {
    var lostWorkers = Set.empty[Int]
    var avoidsGpu = false
  }

  private val records = mutable.LinkedHashMap.empty[String, Record]

  def avoidsGpu(key: String): Boolean = synchronized(records.get(key).exists(_.avoidsGpu))

  def note(key: String, fault: Fault): Unit = synchronized {
    val record = records.getOrElseUpdate(key, new Record)
    if (records.size > Suspects.Remembered) records -= records.head._1
    val isGuilty = fault match {
      case _: GpuFailed => true
      case _: NotRepeated => false
      case lost: WorkerLost =>
        // One death may be a neighbour's doing, or the system's.
        record.lostWorkers += lost.process
        record.lostWorkers.size > 1
    }
    if (isGuilty && !record.avoidsGpu) {
      record.avoidsGpu = true
      logWarning(s"A fragment failed on the GPU, and now runs on the CPU. ${fault.getMessage}")
    }
  }
}

private object Suspects {
  private val Remembered = 256
}
