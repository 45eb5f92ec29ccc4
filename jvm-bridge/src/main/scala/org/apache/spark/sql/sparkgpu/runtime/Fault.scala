package org.apache.spark.sql.sparkgpu.runtime

import org.apache.spark.SparkException

/** A failure that is not the query's own, so that running the fragment again may succeed. */
private[runtime] sealed abstract class Fault(message: String, cause: Throwable)
    extends SparkException(message, cause)

private[runtime] final class WorkerLost(val process: Int, message: String, cause: Throwable)
    extends Fault(message, cause)

/** The GPU could not compile, load or launch a kernel. Its worker lives on. */
private[runtime] final class GpuFailed(message: String) extends Fault(message, null)

/** A fragment ran again and gave other results. One that reads it can still start afresh. */
private[runtime] final class NotRepeated(fault: Fault) extends Fault(fault.getMessage, fault)
