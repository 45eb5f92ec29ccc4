package org.apache.spark.sql.sparkgpu.runtime

import scala.util.control.NonFatal

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.internal.Logging
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.sparkgpu.GpuSettings
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.util.NextIterator

/** Runs a fragment in a task. `feeds(i)` belongs to slot i. Nothing starts before `hasNext`. */
object FragmentRun {

  /** For format `arrow`. A batch lasts until the iterator is next used. */
  def batches(spec: FragmentSpec, feeds: Seq[Feed]): Iterator[ColumnarBatch] = {
    val types = spec.schema.map(_.dataType)
    new FragmentRun(spec, feeds, (segment, result) => SharedVector.batch(segment, result, types))
  }

  /** For format `packed`: each block that has rows, with its partition. */
  def blocks(spec: FragmentSpec, feeds: Seq[Feed]): Iterator[(Int, Array[Byte])] =
    new FragmentRun(spec, feeds, (segment, _) => blocksOfChunk(segment)).flatten

  private def blocksOfChunk(chunk: Segment): Iterator[(Int, Array[Byte])] = {
    def start(block: Int) = chunk.readLong(8L * (block + 1))
    def size(block: Int) = Math.toIntExact(start(block + 1) - start(block))
    val blocks = Iterator.range(0, Math.toIntExact(chunk.readLong(0))).filter(size(_) > 0)
    blocks.map(block => (block, chunk.read(start(block), size(block))))
  }
}

/** Holds a channel from the first result asked for until the last, or the end of the task. */
private final class FragmentRun[T](
    spec: FragmentSpec,
    feeds: Seq[Feed],
    decode: (Segment, JsonNode) => T
) extends NextIterator[T]
    with Channel.Source
    with Logging {

  private val task = TaskContext.get()
  private val worker = Worker.get
  private val fillers = new Array[Filler](feeds.size)
  private var channel: Channel = _
  private var runningInWorker = false

  // Now rather than at the first result: listeners run last first, and a consumer's must come
  // before this one, which takes its batch away.
  task.addTaskCompletionListener[Unit](_ => closeIfNeeded())

  override def fragment: Array[Byte] = spec.jsonBytes

  override def pull(slot: Int): Map[String, Any] = {
    task.killTaskIfInterrupted()
    if (fillers(slot) == null) {
      fillers(slot) = Filler(feeds(slot), channel.input(slot), worker.batchRows)
    }
    fillers(slot).fill()
  }

  override def reread(slot: Int, split: Int, start: Long, length: Long): Unit = {
    val feed = feeds(slot).asInstanceOf[Feed.Splits].reread(split, start, length)
    fillers(slot) = Filler(feed, channel.input(slot), worker.batchRows)
  }

  override protected def getNext(): T = synchronized {
    task.killTaskIfInterrupted()
    if (finished) throw new IllegalStateException("The task of this fragment has ended.")
    val result = if (channel == null) start() else channel.call("advance")
    if (result.has("row_error")) {
      RowErrors.raise(spec, channel.main, result.get("row_error"), task.partitionId())
    }
    if (result.has("metrics")) {
      runningInWorker = false
      finished = true
      record(result.get("metrics"))
      null.asInstanceOf[T]
    } else decode(channel.main, result)
  }

  override protected def close(): Unit = synchronized {
    finished = true
    if (channel != null) {
      try if (runningInWorker && channel.isUsable) record(channel.call("stop").get("metrics"))
      catch { case NonFatal(failure) => logWarning("A fragment did not stop cleanly.", failure) }
      finally {
        worker.broadcasts.finish(spec.broadcasts)
        worker.giveBack(channel)
      }
    }
  }

  private def start(): JsonNode = {
    channel = worker.borrow()
    channel.serve(this)
    val execution = Option(task.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)).map(_.toLong)
    worker.broadcasts.acquire(spec.broadcasts, execution)
    runningInWorker = true

    val parameters = feeds
      .map {
        case Feed.Parameters(json) => json
        case Feed.Splits(json, _) => json
        case _ => "null"
      }
      .mkString("[", ",", "]")
    val captureDir = Option(task.getLocalProperty(GpuSettings.CaptureDir.key))
      .orElse(SparkEnv.get.conf.getOption(GpuSettings.CaptureDir.key))
      .getOrElse("")
    channel.call("start", spec.key, task.partitionId(), parameters, captureDir)
  }

  private def record(counts: JsonNode): Unit = for {
    (operator, metrics) <- spec.metrics
    (name, metric) <- metrics
    count = counts.path(operator.toString).path(name) if !count.isMissingNode
  } metric.add(count.asLong)
}
