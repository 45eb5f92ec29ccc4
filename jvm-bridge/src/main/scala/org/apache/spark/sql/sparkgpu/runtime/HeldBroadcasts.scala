package org.apache.spark.sql.sparkgpu.runtime

import scala.collection.mutable

/** Which broadcasts the worker may have built something from, and which queries need them. */
private[runtime] final class HeldBroadcasts(release: Seq[Long] => Unit) {
  private final class Use {
    var tasks = 0
    var executions = Set.empty[Long]
    var lastUsed = 0L
  }

  private val uses = mutable.Map.empty[Long, Use]

  /** A job that is no SQL execution, such as one on `df.rdd`, has no `execution`. */
  def acquire(keys: Seq[Long], execution: Option[Long]): Unit = synchronized {
    keys.map(uses.getOrElseUpdate(_, new Use)).foreach { use =>
      use.tasks += 1
      use.executions ++= execution
    }
  }

  def finish(keys: Seq[Long]): Unit = synchronized {
    keys.map(uses).foreach { use =>
      use.tasks -= 1
      use.lastUsed = System.nanoTime
    }
  }

  /** Frees those of ended queries. One freed too early is merely built again. */
  def sweep(stillRunning: Set[Long] => Set[Long]): Unit = {
    val known = synchronized(uses.values.flatMap(_.executions).toSet)
    val ended = if (known.isEmpty) known else known -- stillRunning(known)
    synchronized {
      uses.values.foreach(_.executions --= ended)
      val unused = uses.collect { case (key, use) if isUnused(use) => key }.toList
      uses --= unused
      // Under the lock: memory must not be freed under a task that has just queued work on it.
      if (unused.nonEmpty) release(unused)
    }
  }

  // The grace period carries a job without an execution from one task to its next.
  private def isUnused(use: Use): Boolean =
    use.tasks == 0 && use.executions.isEmpty && System.nanoTime - use.lastUsed > 1e9
}
