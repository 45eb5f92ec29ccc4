package org.apache.spark.sql.sparkgpu.runtime

import java.io.IOException

import scala.util.control.NonFatal

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.internal.Logging
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.sparkgpu.GpuSettings
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Runs a fragment in a task. `openFeeds()(i)` belongs to slot i, and is asked for anew after a
 * fault. Nothing starts in the worker before `hasNext`.
 */
object FragmentRun {

  /** For format `arrow`. A batch lasts until the iterator is next used. */
  def batches(spec: FragmentSpec, openFeeds: () => Seq[Feed]): Iterator[ColumnarBatch] = {
    val types = spec.schema.map(_.dataType)
    new Recovery(spec, openFeeds).map(result =>
      SharedVector.batch(result.segment, result.layout, types))
  }

  /** For format `packed`: each block that has rows, with its partition. */
  def blocks(spec: FragmentSpec, openFeeds: () => Seq[Feed]): Iterator[(Int, Array[Byte])] =
    new Recovery(spec, openFeeds).flatMap(_.blocks)
}

/** Holds a channel from the first result asked for until it is closed, or its task ends. */
private final class FragmentRun(spec: FragmentSpec, feeds: Seq[Feed])
    extends Channel.Source
    with Logging {

  private val task = TaskContext.get()
  private val worker = Worker.get
  private val fillers = new Array[Filler](feeds.size)
  private var channel: Channel = _
  private var runningInWorker = false
  private var scannedBytes = 0L
  private var closed = false

  // Now rather than at the first result: listeners run last first, and a consumer's must come
  // before this one, which takes its batch away.
  task.addTaskCompletionListener[Unit] { _ =>
    close()
    // Only now, since Spark's reader overwrites this count when the task ends.
    task.taskMetrics().inputMetrics.incBytesRead(scannedBytes)
  }

  override def fragment: Array[Byte] = spec.jsonBytes

  override def pull(slot: Int): Map[String, Any] = {
    task.killTaskIfInterrupted()
    if (fillers(slot) == null) {
      fillers(slot) = Filler(feeds(slot), channel.input(slot), worker.batchRows)
    }
    fillers(slot).fill()
  }

  override def fetch(slot: Int, ranges: JsonNode): Map[String, Any] = {
    def listed(when: String) = Json.items(ranges.get(when)).map { range =>
      Feed.FileRange(range.get(0).asInt, range.get(1).asLong, range.get(2).asLong)
    }
    try {
      var end = 0L
      for (bytes <- feeds(slot).asInstanceOf[Feed.Splits].fetch(listed("now"), listed("later"))) {
        channel.input(slot).write(end, bytes)
        end += bytes.length
      }
      Map.empty
    } catch { case failure: IOException => Map("unreadable" -> failure.getMessage) }
  }

  override def reread(slot: Int, split: Int, start: Long, length: Long): Unit = {
    val feed = feeds(slot).asInstanceOf[Feed.Splits].reread(split, start, length)
    fillers(slot) = Filler(feed, channel.input(slot), worker.batchRows)
  }

  def nextResult(): Option[Result] = synchronized {
    task.killTaskIfInterrupted()
    if (closed) throw new IllegalStateException("The task of this fragment has ended.")
    val result =
      try if (channel == null) start() else channel.call("advance")
      finally task.killTaskIfInterrupted()
    if (result.has("row_error")) {
      RowErrors.raise(spec, channel.main, result.get("row_error"), task.partitionId())
    }
    if (result.has("metrics")) {
      runningInWorker = false
      record(result.get("metrics"))
      None
    } else Some(new Result(channel.main, result))
  }

  def close(): Unit = synchronized {
    val holdsChannel = channel != null && !closed
    closed = true
    if (holdsChannel) {
      try if (runningInWorker && channel.isUsable) record(channel.call("stop").get("metrics"))
      catch { case NonFatal(failure) => logWarning("A fragment did not stop cleanly.", failure) }
      finally {
        worker.broadcasts.finish(spec.broadcasts)
        worker.giveBack(channel)
      }
    }
  }

  private def start(): JsonNode = {
    channel = worker.borrowFor(task)
    channel.serve(this)
    val execution = Option(task.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)).map(_.toLong)
    worker.broadcasts.acquire(spec.broadcasts, execution)
    runningInWorker = true

    val parameters = feeds
      .map {
        case Feed.Parameters(json) => json
        case splits: Feed.Splits => splits.json
        case _ => "null"
      }
      .mkString("[", ",", "]")
    val captureDir = Option(task.getLocalProperty(GpuSettings.CaptureDir.key))
      .orElse(SparkEnv.get.conf.getOption(GpuSettings.CaptureDir.key))
      .getOrElse("")
    val avoidGpu = worker.suspects.avoidsGpu(spec.key)
    val id = task.taskAttemptId()
    channel.call("start", spec.key, task.partitionId(), parameters, captureDir, id, avoidGpu)
  }

  private def record(counts: JsonNode): Unit = {
    counts.forEach { operator =>
      scannedBytes += operator.path("inputBytes").asLong
      task.taskMetrics().inputMetrics.incRecordsRead(operator.path("inputRecords").asLong)
    }
    for {
      (operator, metrics) <- spec.metrics
      (name, metric) <- metrics
      count = counts.path(operator.toString).path(name) if !count.isMissingNode
    } metric.add(count.asLong)
  }
}
