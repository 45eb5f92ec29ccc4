package org.apache.spark.sql.sparkgpu.runtime

import java.util.zip.CRC32

import scala.annotation.tailrec
import scala.collection.mutable

import org.apache.spark.{BarrierTaskContext, SparkException, TaskContext}
import org.apache.spark.internal.Logging
import org.apache.spark.sql.execution.AggregatingAccumulator
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.sparkgpu.GpuSettings
import org.apache.spark.util.NextIterator

/**
 * Runs a fragment again after a fault, within its task, since local mode gives a task one attempt.
 * A new run must first repeat, byte for byte, the results that have been handed on. So what the
 * reader sees is always the whole output of a single run.
 */
private final class Recovery(spec: FragmentSpec, openFeeds: () => Seq[Feed])
    extends NextIterator[Result]
    with Logging {
  import Recovery._

  private val task = TaskContext.get()
  private val worker = Worker.get
  private val inner = mutable.Set.empty[Recovery]
  private val handedOn = new Digest
  private var attempts = 1
  private var run = newRun()

  override protected def getNext(): Result = {
    Option(reader.get).foreach(_.inner += this)
    val result =
      try reading(run.nextResult())
      catch { case fault: Fault => recover(fault) }
    result.foreach(handedOn.add)
    finished = result.isEmpty
    result.orNull
  }

  override protected def close(): Unit = {
    run.close()
    inner.foreach(_.close())
    inner.clear()
  }

  @tailrec
  private def recover(fault: Fault): Option[Result] = {
    task.killTaskIfInterrupted()
    val mayLeaveGpu = worker.hasGpu && !forbidsFallback(task)
    if (mayLeaveGpu) worker.suspects.note(spec.key, fault)
    val isHopeless = fault.isInstanceOf[GpuFailed] && !mayLeaveGpu
    if (isHopeless || attempts == MaxAttempts || !canReadAgain(task)) {
      // Or each fragment above would make all these attempts again.
      Option(reader.get).foreach(_.attempts = MaxAttempts)
      throw new SparkException(fault.getMessage, fault)
    }
    logWarning(s"A fragment runs again in task ${task.taskAttemptId()}. ${fault.getMessage}")
    attempts += 1
    close()
    val outcome =
      try {
        run = newRun()
        reading(if (repeatsItself()) Right(run.nextResult()) else Left(None))
      } catch { case another: Fault => Left(Some(another)) }
    outcome match {
      case Right(result) => result
      case Left(Some(another)) => recover(another)
      case Left(None) => throw new NotRepeated(fault)
    }
  }

  private def newRun(): FragmentRun = new FragmentRun(spec, reading(openFeeds()))

  private def repeatsItself(): Boolean = {
    val again = new Digest
    while (again.results < handedOn.results && run.nextResult().map(again.add).nonEmpty) {}
    again.results == handedOn.results && again.value == handedOn.value
  }

  /** Fragments that run within `body` are in this one's feeds, and end when it drops those. */
  private def reading[T](body: => T): T = {
    val outer = reader.get
    reader.set(this)
    try body
    finally reader.set(outer)
  }
}

private object Recovery {

  /** Two on the GPU, one on the CPU, and one for a neighbour's crash. */
  private val MaxAttempts = 4
  private val reader = new ThreadLocal[Recovery]

  private final class Digest {
    private val checksum = new CRC32
    var results = 0L

    def value: Long = checksum.getValue

    def add(result: Result): Unit = {
      result.addTo(checksum)
      results += 1
    }
  }

  private def forbidsFallback(task: TaskContext): Boolean =
    Option(task.getLocalProperty(GpuSettings.Fallback.key)).exists(_.trim.equalsIgnoreCase("fail"))

  /** Spark forgets what a failed task has counted, but a second reading here would count twice. */
  private def canReadAgain(task: TaskContext): Boolean = {
    val sparksOwn = task.taskMetrics().internalAccums.map(_.id).toSet
    !task.isInstanceOf[BarrierTaskContext] && task.taskMetrics().accumulators().forall {
      case _: SQLMetric => true
      case _: AggregatingAccumulator => false // `observe`, which adds when the task ends
      case other => sparksOwn(other.id) || other.isZero
    }
  }
}
